"""Families of columns, such as `S1 Intensity` and `S1 Count`, of which one is the measurement."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import combinations

from alois.core.data.headings import names_summary, shape_of, words_of
from alois.core.errors import InputError, a_few
from alois.io.profiles import compiled

Family = dict[str, str]  # by sample, its column

# Quantities from the most to the least fit to be the measurement, and the words that go with them.
_QUANTITIES = (
    "intensity|intensities|abundances?|quantity|signal|beta|expression|concentration|conc|npx|value",
    "area|amount|ibaq|ratio",
    "counts?|reads|numreads",
    "tpm|cpm|fpkm|rpkm|height",
)
_BETTER = "lfq|maxlfq|normali[sz]ed|norm|corrected|expected"
_WORSE = "unique|total|grouped|scaled|spectral"
_NEUTRAL = "razor|est|raw|log2?|reporter|peak|avg|pg|ms|read"
_MARK = r"[-_.:/|()\[\] ]"
_WORD = "|".join([*_QUANTITIES, _BETTER, _WORSE, _NEUTRAL])
_PHRASE = rf"(?:{_WORD})(?:{_MARK}+(?:{_WORD}))*"
_SPLITS = (
    re.compile(rf"(?i)(?P<sample>.+?){_MARK}+(?P<phrase>{_PHRASE})[)\]]?"),
    re.compile(rf"(?i)(?P<phrase>{_PHRASE}){_MARK}+(?P<sample>.+)"),
)
_AUXILIARY = re.compile(
    r"(?i)(.+)[-_. ](qc|flags?|lod|[lu]loq|se|sem|stderr|p[-_. ]?val(ue)?|status|warning|units?)"
)
_MAX_GRID_COLUMNS = 20_000  # more are features, not samples


def measurement_family(
    headings: Sequence[str], patterns: Sequence[str], chosen: str | None
) -> tuple[str, Family]:
    """The family of numeric columns that is the measurement, and its name. It may be empty.

    The user's choice goes first, then a profile's `patterns`, then the best known quantity.
    """
    for pattern in () if chosen else patterns:
        if family := {m[1]: m[0] for m in map(compiled(pattern).fullmatch, headings) if m}:
            return re.sub(r"\(.*\)", "", pattern).strip(), family
    named = _by_quantity(headings)
    if chosen:
        affixed = _by_affix(headings)
        spelled = {words_of(name): family for name, family in (affixed | named).items()}
        return chosen, spelled.get(words_of(chosen), {})
    for name in sorted(named, key=lambda name: (_rank(name), name)):
        family = named[name]
        of_family = re.compile("|".join(map(re.escape, family)))
        others = Counter(
            shape_of(h) for h in headings if re.search(r"\d", h) and not of_family.search(h)
        )
        is_whole = len(family) >= max(2, *others.values(), *(len(f) / 2 for f in named.values()))
        if is_whole and _rank(name)[0] < len(_QUANTITIES):
            return name, family
    return "", {}


def refuse_unknown_families(
    headings: Sequence[str], are_people: Callable[[Collection[str]], bool], label: str
) -> None:
    """Refuse columns that repeat the same people under several names, none of a known quantity."""
    if are_people(headings):
        return
    affixed = sorted(_by_affix(headings).items(), key=lambda item: -len(item[1]))[:20]
    for (one, first), (other, second) in combinations(affixed, 2):
        shared = first.keys() & second.keys()
        if len(shared) > 2 and are_people(shared):
            raise InputError(
                f"In {label}, each sample has several columns, such as "
                f"{a_few([first[min(shared)], second[min(shared)]])}. Name the measurement, as in "
                f'--measure "{one}" or --measure "{other}".'
            )


def without_affixes(names: Sequence[str]) -> list[str]:
    """The names without the words that all of them start or end with."""
    words = [re.split(f"({_MARK}+)", name) for name in names]
    for end in 0, -1:
        while min(map(len, words)) > 1 and len({parts[end] for parts in words}) == 1:
            words = [parts[2:] if end == 0 else parts[:-2] for parts in words]
    return list(map("".join, words))


def names_quantity(heading: str) -> bool:
    """Whether a heading names a quantity and no sample, as `expected_count` and `TPM` do."""
    return re.fullmatch(f"(?i){_PHRASE}", heading) is not None


def auxiliary_features(names: Sequence[str]) -> dict[str, str]:
    """Features that only accompany another, such as its flag or its limit, with the reason."""
    held, excluded = set(names), {}
    for name in names:
        if (match := _AUXILIARY.fullmatch(name)) and match[1] in held:
            excluded[name] = "describes another feature"
    means = {name[:-4].lower() for name in names if name[-4:].lower() == "mean"}
    spreads = (
        n
        for n in names
        if means and re.sub("(?i)(sd|std|stddev|nvox|nvoxels)$", "", n).lower() in means
    )
    excluded |= dict.fromkeys(spreads, "describes another feature")
    if regions := {name[:-4].lower() for name in names if name[-4:].lower() == "suvr"}:
        sizes = (name for name in names if re.sub("(?i)vol(ume)?$", "", name).lower() in regions)
        excluded |= dict.fromkeys(sizes, "the size of a region, beside its uptake")
    return excluded


def _by_quantity(headings: Sequence[str]) -> dict[str, Family]:
    families: dict[str, Family] = defaultdict(dict)
    for heading in headings:
        match = next(filter(None, (split.fullmatch(heading) for split in _SPLITS)), None)
        if match and not names_summary(match["sample"]):
            families[match["phrase"]][match["sample"]] = heading
    return dict(families)


def _by_affix(headings: Sequence[str]) -> dict[str, Family]:
    """Every start and end that several headings share, with what is left of each."""
    families: dict[str, Family] = defaultdict(dict)
    for heading in headings[:_MAX_GRID_COLUMNS]:
        for mark in re.finditer(f"{_MARK}+", heading):
            before, after = heading[: mark.start()], heading[mark.end() :]
            families[before][after] = families[after][before] = heading
    return {affix: family for affix, family in families.items() if affix and len(family) > 1}


def _rank(phrase: str) -> tuple[int, int, int]:
    words = re.split(f"{_MARK}+", phrase.lower())

    def count(pattern: str) -> int:
        return sum(re.fullmatch(pattern, word) is not None for word in words)

    ranks = [rank for rank, pattern in enumerate(_QUANTITIES) if count(pattern)]
    return max(ranks, default=len(_QUANTITIES)), count(_WORSE), -count(_BETTER)
