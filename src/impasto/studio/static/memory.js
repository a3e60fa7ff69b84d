// What the browser keeps: each tab's work on each photo, and the files that those name.

const KEPT_WORKS = 24;
const KEPT_RECORDS = 100;
// Another tab may be about to name a file that no record names yet.
const SPARED_MS = 3600 * 1000;

const done = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

const opening = indexedDB.open("impasto-studio");
opening.onupgradeneeded = () => {
  opening.result.createObjectStore("records", { keyPath: ["tab", "photo"] });
  opening.result.createObjectStore("files", { keyPath: "id" });
};
const database = done(opening);

// A browser that refuses to store anything only loses this convenience.
const using = (store, act) =>
  database.then((open) => done(act(open.transaction(store, "readwrite").objectStore(store)))).catch(() => {});

export const newName = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// A duplicated tab inherits the session of one that is still open, and so takes a new name.
const parent = sessionStorage.tab;
const tab = (sessionStorage.tab = parent && !sessionStorage.open ? parent : newName());
sessionStorage.open = "yes";
addEventListener("pageshow", () => (sessionStorage.open = "yes"));
addEventListener("pagehide", () => sessionStorage.removeItem("open"));

const atHand = new Map();

export function keepFile(id, blob) {
  atHand.set(id, blob);
  using("files", (files) => files.put({ id, blob, time: Date.now() })).then((kept) => kept && atHand.delete(id));
}

export const fileOf = async (id) => atHand.get(id) ?? (await using("files", (files) => files.get(id)))?.blob;

const records = async () => ((await using("records", (all) => all.getAll())) ?? []).sort((a, b) => b.time - a.time);
const describe = (record) => JSON.stringify(record.history.work);

export function keepRecord(history, picture) {
  return using("records", (all) => all.put({ tab, photo: history.work.photo.id, history, picture, time: Date.now() }));
}

/** This tab's, or that of the tab it was copied from, or else the newest of all. */
export async function lastRecord() {
  const all = await records();
  return all.find((record) => record.tab === parent) ?? all[0];
}

/** Newest first, and each work once. */
export async function earlierRecords() {
  const distinct = new Map();
  for (const record of await records()) if (!distinct.get(describe(record))?.picture) distinct.set(describe(record), record);
  return [...distinct.values()].slice(0, KEPT_WORKS);
}

export async function tidy() {
  indexedDB.deleteDatabase("impasto"); // Where 0.5.0 kept a tab's pictures for a day.
  const wanted = new Set((await earlierRecords()).map(describe));
  let named = "";
  for (const [rank, record] of (await records()).entries()) {
    if (rank < KEPT_RECORDS && wanted.has(describe(record))) named += JSON.stringify(record.history);
    else using("records", (all) => all.delete([record.tab, record.photo]));
  }
  for (const { id, time } of (await using("files", (files) => files.getAll())) ?? []) {
    if (!named.includes(id) && Date.now() - time > SPARED_MS) using("files", (files) => files.delete(id));
  }
}

export async function clearAll() {
  atHand.clear();
  await Promise.all(["records", "files"].map((store) => using(store, (all) => all.clear())));
}
