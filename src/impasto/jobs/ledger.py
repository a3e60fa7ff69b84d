"""What each result in an output folder was made from, so that a second run can trust it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from impasto.errors import PictureError
from impasto.files import Output
from impasto.jobs.spec import JobSpec, digest
from impasto.version import __version__

FOLDER = ".impasto"


def _entry(root: Path, name: Path) -> Path:
    return root / FOLDER / f"{hashlib.sha256(os.fsencode(name.as_posix())).hexdigest()[:32]}.json"


def _record(root: Path, name: Path) -> dict[str, object]:
    """The entry of a result that is still as it was written; otherwise nothing."""
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError, PictureError):
        entry = json.loads(_entry(root, name).read_bytes())
        found = digest(root / name) if (root / name).is_file() else None
        for record in (entry, entry.get("replaces")):
            if record["result"] == found:
                return {key: value for key, value in record.items() if key != "replaces"}
    return {}


def is_result(path: Path, source: Path) -> bool:
    """Whether a run painted this file into some folder below `source`."""
    roots = (source / below for below in path.relative_to(source).parents[:-1])
    return any(_record(root, path.relative_to(root)) for root in roots)


class Ledger:
    def __init__(self, root: Path, spec: JobSpec) -> None:
        self._root = root
        self._orders = {1: spec.format_1_fingerprint(), 2: spec.fingerprint()}

    def is_done(self, name: Path, source_digest: str, by_this_release: bool) -> bool:
        record = _record(self._root, name)
        return (
            record.get("source") == source_digest
            and (record.get("format"), record.get("order")) in self._orders.items()
            and (record.get("version") == __version__ or not by_this_release)
        )

    def note(self, name: Path, source_digest: str, data: bytes) -> None:
        """Before the result is written. In case that fails, the one in its place stays known."""
        record = {
            "format": 2,
            "version": __version__,
            "order": self._orders[2],
            "source": source_digest,
            "result": hashlib.sha256(data).hexdigest(),
            "replaces": _record(self._root, name),
        }
        entry = Output(_entry(self._root, name), within=self._root)
        entry.write(json.dumps(record).encode())
