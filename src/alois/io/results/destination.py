"""An output folder that is written whole or not at all, and never at the cost of other files."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from alois.core.errors import InputError, a_few
from alois.io.results.fingerprints import hash_file
from alois.io.results.folder import MANIFEST, hash_folder, read_manifest, write_manifest

_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
# How a file system without locks refuses one: Lustre, say, or NFS without a lock daemon.
_NO_FILE_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Destination:
    """Work happens in a hidden folder beside the target, and arrives by renaming."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._target = target = path.resolve()
        except RuntimeError as error:
            raise InputError(f"'{path}' is a loop of symbolic links. Give a folder.") from error
        work = f".{target.name}.alois-work"
        # A mount point or the current folder cannot be renamed, so its entries move instead.
        self._in_place = (target / work).is_dir() or (
            target.is_dir()
            and (target == Path.cwd() or target.is_mount() or not os.access(target.parent, os.W_OK))
        )
        self._work = (target if self._in_place else target.parent) / work
        self.checkpoints = self._work / "pieces"

    def check(self, overwrite: bool) -> None:
        """Refuse now whatever would fail, or lose a file, at the end of the run."""
        with self._plain_errors():
            self.recover()
            if self._target.exists() and not self._target.is_dir():
                raise InputError(f"'{self.path}' is a file. Give a folder for the output.")
            self._check_content(overwrite)
            nearest = next(path for path in (self._target, *self._target.parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()

    def spare(self, inputs: Iterable[object]) -> None:
        """Refuse an input inside the output folder, all of which the result replaces."""
        for path in (source for source in inputs if isinstance(source, Path)):
            with self._plain_errors():
                inside = path.resolve().is_relative_to(self._target)
            if inside:
                raise InputError(
                    f"The input '{path}' would be lost with the rest of '{self.path}'. "
                    "Choose another folder for the output."
                )

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep a second run from the same output.

        The system frees the lock of a killed run. Where it has no locks, a file's existence is one.
        """
        self.open_work_folder()
        with self._plain_errors():
            try:
                lock = self._locked(FileLock(self._work / "lock", fallback_to_soft=False))
            except OSError as error:
                if error.errno not in _NO_FILE_LOCKS:
                    raise
                lock = self._locked(SoftFileLock(self._work / "soft-lock"))
        try:
            yield
        finally:
            (self._work / "lock").unlink(missing_ok=True)
            lock.release()
            self.tidy()

    def _locked(self, lock: BaseFileLock) -> BaseFileLock:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            advice = "Wait, or choose another folder."
            if isinstance(lock, SoftFileLock):  # it outlives a run killed on another machine
                advice += f" If that run has ended, delete '{lock.lock_file}'."
            raise InputError(f"Another run is writing to '{self.path}'. {advice}") from None
        return lock

    def open_work_folder(self) -> None:
        """Make the hidden work folder, and refuse checkpoints that others could have written."""
        with self._plain_errors():
            self._work.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self._work.lstat()
            # Checkpoints are pickles: never read ones that someone else could have put there.
            shared = os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o002)
            if shared and any(self.checkpoints.glob("*")):
                raise InputError(f"Others can write to '{self._work}'. Remove it and run again.")

    def recover(self) -> None:
        """Put back an earlier result that a kill caught between two renames."""
        earlier = self._work / "earlier"
        if earlier.is_dir() and not (self._target / MANIFEST).exists():
            self._target.mkdir(exist_ok=True)
            _move_entries(earlier, self._target)

    @contextmanager
    def replacing(self, overwrite: bool) -> Iterator[Path]:
        """Yield an empty folder that becomes the target once the block has succeeded."""
        self.check(overwrite)
        with self._staging() as staged:
            yield staged
            self._check_content(overwrite)
            earlier = self._work / "earlier"
            shutil.rmtree(earlier, ignore_errors=True)
            if self._in_place:
                earlier.mkdir()
                for entry in sorted(self._entries(), key=lambda path: path.name != MANIFEST):
                    entry.rename(earlier / entry.name)
                _move_entries(staged, self._target)
            else:
                if self._target.exists():
                    shutil.copymode(self._target, staged)
                    self._target.rename(earlier)
                staged.rename(self._target)
        shutil.rmtree(self._work, ignore_errors=True)

    @contextmanager
    def updating(self) -> Iterator[Path]:
        """Yield an empty folder whose files then join the result, each replacing its namesake."""
        manifest = read_manifest(self.path)
        with self._staging() as staged:
            yield staged
            drawn = hash_folder(staged)
            self._refuse_edited(drawn, manifest["files"])
            write_manifest(staged, manifest | {"files": manifest["files"] | drawn})
            for name in (*drawn, MANIFEST):
                (self._target / name).parent.mkdir(exist_ok=True)
                (staged / name).replace(self._target / name)

    def tidy(self) -> None:
        """Remove the work folder, unless it holds something to resume from."""
        for folder in (self.checkpoints, self._work):
            with suppress(OSError):
                folder.rmdir()

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        self.open_work_folder()
        try:
            with self._plain_errors(), tempfile.TemporaryDirectory(dir=self._work) as scratch:
                staged = Path(scratch, "result")  # unlike its parent, made with the user's umask
                staged.mkdir()
                yield staged
        finally:
            self.recover()
            self.tidy()

    def _entries(self) -> list[Path]:
        return [path for path in self._target.glob("*") if path != self._work]

    def _check_content(self, overwrite: bool) -> None:
        if all(entry.name in _DESKTOP_LITTER for entry in self._entries()):
            return
        if not (self._target / MANIFEST).exists():
            raise InputError(
                f"'{self.path}' already holds files, and is not an alois result. "
                "Choose a new or empty folder."
            )
        recorded = read_manifest(self.path)["files"]
        if not overwrite:
            raise InputError(
                f"'{self.path}' already holds a result. Choose another folder, or add --overwrite."
            )
        present = {
            path.relative_to(self._target).as_posix()
            for path in self._target.rglob("*")
            if (path.is_symlink() or not path.is_dir())
            and path.name not in _DESKTOP_LITTER
            and not path.is_relative_to(self._work)
        }
        if foreign := sorted(present - {MANIFEST, *recorded}):
            raise InputError(
                f"'{self.path}' holds files that are not part of its result: {a_few(foreign)}. "
                "Move them out first: --overwrite replaces only a result."
            )
        self._refuse_edited(present - {MANIFEST}, recorded)

    def _refuse_edited(self, names: Iterable[str], recorded: Mapping[str, str]) -> None:
        there = (name for name in names if (self._target / name).is_file())
        if edited := sorted(n for n in there if hash_file(self._target / n) != recorded.get(n)):
            raise InputError(
                f"In '{self.path}', {a_few(edited)} changed after the run, and would be lost. "
                "Move or delete such files first."
            )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or error
            raise InputError(f"Cannot write to '{self.path}': {cause}.") from error


def _move_entries(source: Path, target: Path) -> None:
    """The manifest goes last: until it is there, the folder does not pass for a result."""
    for entry in sorted(source.iterdir(), key=lambda path: path.name == MANIFEST):
        if (target / entry.name).is_dir():
            shutil.rmtree(target / entry.name)
        entry.replace(target / entry.name)
