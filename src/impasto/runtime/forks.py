"""Whether this process is a fork of one that had torch. Importing this does not import torch."""

import os
import sys

_inherited = False


def inherited_torch() -> bool:
    return _inherited


def _note_fork() -> None:
    global _inherited
    _inherited = "torch" in sys.modules


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
