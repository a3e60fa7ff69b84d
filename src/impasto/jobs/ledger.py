"""What each result in an output folder was made from, so that a second run can trust it."""

import hashlib
import json
import os
from pathlib import Path

from impasto.files import atomic, writing
from impasto.jobs.order import digest

FOLDER = ".impasto"


class Ledger:
    def __init__(self, root: Path, fingerprint: str) -> None:
        self._root, self._fingerprint = root, fingerprint
        with writing(root):
            (root / FOLDER).mkdir(parents=True, exist_ok=True)

    def is_done(self, name: Path, source_digest: str) -> bool:
        entry, result = self._entry(name), self._root / name
        if not (entry.is_file() and result.is_file()):
            return False
        return entry.read_bytes() == self._describe(source_digest, digest(result))

    def save(self, name: Path, source_digest: str, data: bytes) -> None:
        """The entry goes first, so a kill between the two leaves no result without one."""
        result = self._root / name
        with atomic(self._entry(name)) as draft:
            draft.write_bytes(self._describe(source_digest, hashlib.sha256(data).hexdigest()))
        with writing(result):
            result.parent.mkdir(parents=True, exist_ok=True)
        with atomic(result) as draft:
            draft.write_bytes(data)

    def _entry(self, name: Path) -> Path:
        return (
            self._root
            / FOLDER
            / f"{hashlib.sha256(os.fsencode(name.as_posix())).hexdigest()[:32]}.json"
        )

    def _describe(self, source: str, result: str) -> bytes:
        return json.dumps(
            {"format": 1, "order": self._fingerprint, "source": source, "result": result}
        ).encode()
