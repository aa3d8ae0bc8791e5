"""SHA-256 hashes of inputs, which tie a result or a checkpoint to the data that made it."""

import hashlib
from pathlib import Path

import joblib

from alois.core.errors import InputError
from alois.core.options import Source

PLINK_PARTS = (".bed", ".bim", ".fam")
PLINK_2_PARTS = (".pgen", ".pvar", ".psam")


def hash_file(path: Path) -> str:
    """The file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_source(source: Source) -> str:
    """Hash a file, a folder, a PLINK set or an object in memory."""
    if isinstance(source, tuple):
        return hashlib.sha256("".join(map(hash_source, source)).encode()).hexdigest()
    if not isinstance(source, Path):
        return hashlib.sha256(str(joblib.hash(source)).encode()).hexdigest()
    parts = _parts(source)
    if not parts and not source.is_dir():
        cause = "is not an ordinary file" if source.exists() else "does not exist"
        raise InputError(f"'{source}' {cause}. Check the path.")
    try:
        hashes = [hash_file(part) for part in parts]
    except OSError as error:
        raise InputError(f"'{error.filename}' cannot be read: {error.strerror}.") from error
    if parts == [source]:
        return hashes[0]
    listing = "".join(f"{part.name}:{digest}" for part, digest in zip(parts, hashes, strict=True))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def _parts(path: Path) -> list[Path]:
    if path.is_dir():
        candidates = sorted(path.rglob("*"))
    elif path.suffix in PLINK_PARTS:
        candidates = [path.with_suffix(suffix) for suffix in PLINK_PARTS]
    elif path.suffix in PLINK_2_PARTS:
        candidates = [path.with_suffix(suffix) for suffix in PLINK_2_PARTS]
    elif not path.exists():  # PLINK users name a set by its prefix
        candidates = [Path(f"{path}{suffix}") for suffix in PLINK_PARTS + PLINK_2_PARTS]
    else:
        candidates = [path]
    return [candidate for candidate in candidates if candidate.is_file()]
