"""Finished pieces on disk, so that an interrupted run can go on where it stopped."""

import hashlib
import pickle
import shutil
from pathlib import Path
from typing import Any

from alois.core.errors import InputError


class Checkpoints:
    """Pieces of the run with this fingerprint. Those of any other run are never read.

    Pieces are pickles, so `folder` must be one that only this user can write to.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._folder = folder / fingerprint

    def finished(self, name: str) -> dict[int, Any]:
        """The intact pieces of the step of this name, by their index."""
        pieces = {}
        for path in self._folder.glob(f"{_digest(name.encode())}.*"):
            _, index, digest = path.name.split(".")
            content = path.read_bytes()
            if _digest(content) == digest:  # a piece cut short by a kill is simply done again
                pieces[int(index)] = pickle.loads(content)
        return pieces

    def keep(self, name: str, index: int, piece: Any) -> None:
        """Save one finished piece."""
        content = pickle.dumps(piece, pickle.HIGHEST_PROTOCOL)
        path = self._folder / f"{_digest(name.encode())}.{index}.{_digest(content)}"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise InputError(
                f"Cannot write to '{self._folder.parents[2]}': {error.strerror}."
            ) from error

    def discard(self) -> None:
        """Delete this run's pieces."""
        shutil.rmtree(self._folder, ignore_errors=True)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
