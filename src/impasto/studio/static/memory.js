// What a tab keeps across a reload: its pictures and its settings. Kept in the browser for a day.

const KEPT_MS = 24 * 3600 * 1000;
const tab = (sessionStorage.tab ??= String(Math.random()));

const done = (request) =>
  new Promise((resolve, reject) => Object.assign(request, { onsuccess: () => resolve(request.result), onerror: reject }));

const opening = indexedDB.open("impasto");
opening.onupgradeneeded = () => opening.result.createObjectStore("kept");
const database = done(opening);

// A browser that refuses to store anything only loses this convenience.
const using = (work) =>
  database.then((open) => done(work(open.transaction("kept", "readwrite").objectStore("kept")))).catch(() => {});

export const keep = (name, value) => using((kept) => kept.put({ value, time: Date.now() }, [tab, name]));
export const recall = async (name) => (await using((kept) => kept.get([tab, name])))?.value;

for (const key of (await using((kept) => kept.getAllKeys())) ?? []) {
  const entry = await using((kept) => kept.get(key));
  if (key[0] !== tab && Date.now() - entry?.time > KEPT_MS) using((kept) => kept.delete(key));
}
