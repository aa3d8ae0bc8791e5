"""Limits on size, set well above a real study, and the refusals past them."""

from contextlib import suppress
from pathlib import Path

import psutil

from alois.core.errors import InputError

MAX_TABLE_BYTES = 8 * 10**9  # of text, once expanded
MAX_GENOTYPE_BYTES = 500 * 10**9  # these files are streamed, never held whole
MAX_EXPANSION = 300  # times the size on disk; tables reach about 10, and genotypes 100
FREE_EXPANSION_BYTES = 200 * 10**6  # below this, any ratio passes
MAX_COLUMNS = 2_000_000
MAX_PEOPLE = 1_000_000
MAX_VARIANTS = 20_000_000
_GROUPS = Path("/sys/fs/cgroup")


def size_text(n_bytes: float) -> str:
    """A number of bytes as text, in MB or GB."""
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{max(n_bytes / 1e6, 1):,.0f} MB"


def free_memory() -> int:
    """What the machine has free, or less if a container or a cluster's job is held to less."""
    free = int(psutil.virtual_memory().available)
    with suppress(OSError):  # no control groups here
        cgroup = _GROUPS / Path("/proc/self/cgroup").read_text().rpartition("::/")[2].strip()
        for limit in (group / "memory.max" for group in (cgroup, *cgroup.parents)):
            if limit.is_file() and (allowed := limit.read_text().strip()).isdecimal():
                free = min(free, int(allowed) - psutil.Process().memory_info().rss)
    return max(free, 0)


def require_memory(n_bytes: int, what: str) -> None:
    """Refuse work that cannot fit. `what` opens the sentence."""
    if n_bytes > (free := free_memory()):
        raise InputError(
            f"{what[:1].upper()}{what[1:]} would need about {size_text(n_bytes)} of memory, and "
            f"{size_text(free)} is free. Use fewer features or people, or a larger machine."
        )


def require_at_most(count: int, limit: int, things: str, label: str) -> None:
    """Refuse an input that has more than `limit` of these things."""
    if count > limit:
        raise InputError(
            f"{label} has more than {limit:,} {things}, which is the limit. Give a part of it."
        )


def require_size(expanded: int, on_disk: int, label: str, limit: int = MAX_TABLE_BYTES) -> None:
    """Refuse a file that is too large, or that expands as no real data does."""
    if expanded > limit:
        raise InputError(
            f"{label} holds more than {size_text(limit)}, which is the limit. Give a part of it."
        )
    if expanded > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * on_disk):
        raise InputError(
            f"{label} expands to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is real data, unpack it first."
        )
