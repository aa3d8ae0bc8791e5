"""Turn a typed flag or a Python value into one form. Each raises ValueError with what it wanted."""

import glob
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

Parser = Callable[[Any], Any]


def source(value: Any) -> Any:
    """A path, or an object in memory (a data frame, an AnnData), which passes unchanged."""
    return Path(value).expanduser() if isinstance(value, str | os.PathLike) else value


def files(value: Any) -> Any:
    """One source, or a tuple of several: a list, `a.csv,b.csv`, or a pattern such as `chr*.bed`."""
    given = sources(value) if isinstance(value, list | tuple | str | os.PathLike) else (value,)
    if not given:
        raise ValueError("at least one file")
    return given if len(given) > 1 else given[0]


def sources(value: Any) -> tuple[Any, ...]:
    """Every source, with patterns and lists of files expanded."""
    return tuple(one for item in _items(value) for one in _expanded(source(item)))


def _expanded(item: Any) -> list[Any]:
    if not isinstance(item, Path) or os.path.exists(item):
        return [item]
    parts = [source(part.strip()) for part in str(item).split(",") if part.strip()]
    matches = [sorted(map(Path, glob.glob(str(part)))) for part in parts]
    if not any(matches) and not any(os.path.exists(f"{part}.bed") for part in parts):
        return [item]
    return [one for part, paths in zip(parts, matches, strict=True) for one in paths or [part]]


def names(value: Any) -> tuple[str, ...]:
    """Distinct names, from `"a,b"` or `["a", "b"]`."""
    parts = value.split(",") if isinstance(value, str) else value
    stripped = tuple(str(part).strip() for part in parts if str(part).strip())
    if len(set(stripped)) < len(stripped):
        raise ValueError("names that are each given once")
    return stripped


def whole(low: int, high: int) -> Parser:
    """A parser of whole numbers from `low` to `high`."""

    def parse(value: Any) -> int:
        parsed = _number(value)
        if not (low <= parsed <= high and parsed.is_integer()):
            raise ValueError(f"a whole number from {low:,} to {high:,}")
        return int(parsed)

    return parse


def number(low: float = -math.inf, high: float = math.inf) -> Parser:
    """A parser of finite numbers from `low` to `high`."""

    def parse(value: Any) -> float:
        parsed = _number(value)
        if not (low <= parsed <= high and math.isfinite(parsed)):
            floor = f" of {low:g} or more" if low > -math.inf else ""
            span = f" from {low:g} to {high:g}" if high < math.inf else floor
            raise ValueError(f"a number{span}")
        return parsed

    return parse


def one_of(choices: tuple[str, ...]) -> Parser:
    """A parser that takes only these words."""

    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError("one of " + ", ".join(choices))
        return str(value)

    return parse


def several(parse_one: Parser) -> Parser:
    """A parser of `"6,12"`, `[6, 12]` or `6`, which passes each item to `parse_one`."""
    return lambda value: tuple(
        map(parse_one, names(value) if isinstance(value, str) else _items(value))
    )


def auto_or(parse_other: Parser) -> Parser:
    """A parser that takes `auto`, and passes anything else to `parse_other`."""

    def parse(value: Any) -> Any:
        try:
            return "auto" if str(value).lower() == "auto" else parse_other(value)
        except ValueError as error:
            raise ValueError(f"'auto' or {error}") from None

    return parse


def named(parse_value: Parser) -> Parser:
    """A parser of `["name=value", ...]` or `{"name": value}`, with `parse_value` for values."""

    def parse(value: Any) -> dict[str, Any]:
        pairs = value.items() if isinstance(value, dict) else map(_split, _items(value))
        parsed: dict[str, Any] = {}
        for name, item in pairs:
            if str(name) in parsed:
                raise ValueError(f"each name once ('{name}' is repeated)")
            parsed[str(name)] = parse_value(item)
        return parsed

    return parse


def named_sources(value: Any) -> dict[str, Any]:
    """Like `named(files)`, but a name may be repeated, and a bare file is named after itself."""

    def with_name(item: Any) -> tuple[str, Any]:
        if not isinstance(item, str | os.PathLike):
            return "data", item
        if isinstance(item, str) and "=" in item and not os.path.exists(item):
            return _split(item)
        return Path(item).name.split(".")[0] or "data", item

    if isinstance(value, dict):
        return {str(name): files(item) for name, item in value.items()}
    gathered: dict[str, list[Any]] = {}
    for given in _items(value):
        name, item = with_name(given)
        if name in gathered and item is given:
            raise ValueError("a different NAME for each file")
        gathered.setdefault(name, []).append(item)
    return {name: files(items) for name, items in gathered.items()}


def _split(item: Any) -> tuple[str, str]:
    name, _, value = str(item).partition("=")
    if not (name.strip() and value):
        raise ValueError("the form NAME=VALUE")
    return name.strip(), value


def _items(value: Any) -> list[Any]:
    is_series = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return list(value) if is_series else [value]


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
