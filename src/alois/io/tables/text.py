"""Files as bytes and as text: unpacked within limits, and decoded."""

import bz2
import gzip
import lzma
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.io.limits import MAX_TABLE_BYTES, require_memory, require_size

# Among all that it knows, the library takes a few accents in a table of numbers for any script.
_ENCODINGS = ["utf_16", "cp1252", "cp1250"]
_CHUNK = 1 << 24  # bytes unpacked between two checks of the size
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked if it is gzip, bzip2, xz or a zip of one file."""
    with _opened(path) as (file, on_disk):
        if file is on_disk:
            size = path.stat().st_size
            require_size(size, size, f"'{path}'")
            require_memory(3 * size, f"Reading '{path}'")
            return file.read()
    whole = BytesIO()
    for chunk in read_chunks(path):
        whole.write(chunk)
        require_memory(2 * whole.tell(), f"Reading '{path}'")
    return whole.getvalue()


def read_chunks(path: Path, limit: int = MAX_TABLE_BYTES) -> Iterator[bytes]:
    """The unpacked content piece by piece, for a file that is too large to hold."""
    with _opened(path) as (file, on_disk):
        total = 0
        while chunk := file.read(_CHUNK):
            total += len(chunk)
            # Against the part read so far, so that an endless file is stopped near its start.
            require_size(total, on_disk.tell(), f"'{path}'", limit)
            yield chunk


def read_start(path: Path, size: int = 256) -> bytes:
    """The first unpacked bytes, which tell one format from another."""
    with _opened(path) as (file, _):
        return file.read(size)


def read_stored_start(path: Path, size: int) -> bytes:
    """The first bytes as they are on disk, or none if the file cannot be read."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(size)
    return b""


def read_text(path: Path) -> str:
    """The text of a file, without a note on its encoding."""
    return read_utf8(path, Ledger()).decode()


def read_utf8(path: Path, ledger: Ledger) -> bytes:
    """The text of a file as UTF-8 without a byte order mark, however it was saved."""
    data = read_bytes(path)
    if not data.isascii():
        # Macs write an accent apart from its letter, and web pages a space that does not break.
        text = unicodedata.normalize("NFC", _decoded(data, ledger)).replace("\u00a0", " ")
        data = text.removeprefix("\ufeff").encode()
    if b"\0" in data:
        raise InputError(
            f"'{path}' is not a text file, or is damaged. Save the table again as CSV (UTF-8)."
        )
    return data


def _decoded(data: bytes, ledger: Ledger) -> str:
    # Valid UTF-8 needs no detection, and the library may take a minus sign in it for cp1252.
    with suppress(UnicodeDecodeError):
        return data.decode()
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()
    if match and not match.bom:
        letters = " ".join(sorted(letter for letter in set(str(match)) if not letter.isascii()))
        guess = f"A file does not say how its text is encoded. It was read as {match.encoding}"
        ledger.note(
            f"{guess}, which gives {letters[:80]}. If those are not its letters, save it as CSV "
            "(UTF-8).",
            public=f"{guess}.",  # the letters may all come from one person's name
        )
    return str(match) if match else "\0"


@contextmanager
def _opened(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the content as a stream, and the file on disk. They differ if it is packed."""
    with ExitStack() as stack:
        try:
            if not path.is_file():
                cause = "is not an ordinary file" if path.exists() else "does not exist"
                cause = "is a folder, not a file" if path.is_dir() else cause
                raise InputError(f"'{path}' {cause}. Check the path.")
            file = stack.enter_context(path.open("rb", buffering=0))
        except OSError as error:
            raise InputError(f"'{path}' cannot be read: {error.strerror}.") from error
        try:
            stream = stack.enter_context(_unpacked(file, path))
            yield stream, file
        except _DAMAGE as error:
            raise InputError(
                f"'{path}' is cut off or damaged ({error}). Copy or download it again."
            ) from error


def _unpacked(file: IO[bytes], path: Path) -> Any:
    magic = file.read(8)
    file.seek(0)
    if magic.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"'{path}' is an archive of {a_few(names, 4)}. Unpack it first.")
        return archive.open(names[0])
    return next((opener(file) for m, opener in _UNPACKERS.items() if magic.startswith(m)), file)
