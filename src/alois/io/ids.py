"""The one place where ids are matched. Ids are text: `001`, `01` and `1` are three people."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

from alois.core.errors import InputError, a_few
from alois.core.ledger import Ledger
from alois.core.plurals import count_text

_WHOLE_NUMBER = re.compile(r"([0-9]+)\.0+")
_PUNCTUATION = re.compile(r"[\W_]")
_NAMES_A_FILE = re.compile(r"^'|[/\\]|\.\w+'")  # `label_of` quotes a path, which may lack an ending
_RUN_FILE = re.compile(
    r"(?i)(?:\[\d+\] )?(?:.*[/\\])?(.+?)(?:[._]?(?:Aligned|sorted\w*|out|markdup))*"
    r"(?:\.(?:raw|d|wiff2?|dia|htrms|mzx?ml|[bs]am|cram|cel|idat|fastq|fq|gz))+(?: \(F\d+\))?"
)
_PTID = re.compile(r"(?:^|\.)[0-9]{3}\.s\.([0-9]{4,5})$")


def match_ids(
    ids: Iterable[str], reference: Iterable[str], ledger: Ledger, label: str
) -> dict[str, str]:
    """Map each id that has a partner in `reference` to it.

    Equal ids pair first. The rest pair under ever looser spellings, but only one to one: where
    there is a choice, the input is refused.
    """
    left, right = set(ids), set(reference)
    matched = {name: name for name in sorted(left & right)}
    left, right = left - matched.keys(), right - matched.keys()
    for key, keys_of_reference, difference in _RULES:
        left_ids, right_ids = _grouped(left, key), _grouped(right, keys_of_reference)
        shared = sorted(left_ids.keys() & right_ids.keys())
        for spelling in shared:
            if len(left_ids[spelling]) > 1 or len(right_ids[spelling]) > 1:
                raise InputError(
                    f"The ids of {label} cannot be matched one to one: {a_few(left_ids[spelling])} "
                    f"could be {a_few(right_ids[spelling])}. Spell them alike in all files."
                )
            matched[left_ids[spelling][0]] = right_ids[spelling][0]
            left.remove(left_ids[spelling][0])
            right.remove(right_ids[spelling][0])
        if shared:
            # A label may be a path, and a path may name a participant.
            where = "a file" if _NAMES_A_FILE.search(label) else label
            count = count_text(len(shared), "id")
            ledger.note(f"In {where}, {count} matched the other inputs {difference}.")
    _refuse_lost_zeros(left, right, label)
    return matched


def _refuse_lost_zeros(left: Iterable[str], right: Iterable[str], label: str) -> None:
    """Unpaired, `071` and `71` would count as two people."""
    left_ids, right_ids = _grouped(left, _rid), _grouped(right, _rid)
    if shared := sorted(left_ids.keys() & right_ids.keys()):
        raise InputError(
            f"In {label}, the id '{left_ids[shared[0]][0]}' is '{right_ids[shared[0]][0]}' in "
            "another input. Ids are text, so leading zeros count. A spreadsheet may have removed "
            "them: spell them alike in all files."
        )


class Roster:
    """A set of candidate ids, whose overlap with another can be measured without refusing."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.names = set(map(_bare, ids))
        self._ptids = {_rid_of_ptid(name) for name in self.names if ".s." in name} - {None}

    def __contains__(self, name: str) -> bool:
        bare = _bare(name)
        if ".s." in bare and bare not in self.names:
            return _rid_of_ptid(bare) in self._rids
        return bare in self.names or (bool(self._ptids) and _rid(name) in self._ptids)

    @cached_property
    def _rids(self) -> set[str | None]:
        return set(map(_rid, self.names)) - {None}

    def shared(self, other: "Roster") -> int:
        """About how many ids `match_ids` would pair."""
        by_rid = (len(a._ptids & b._rids) for a, b in ((self, other), (other, self)) if a._ptids)
        return max([len(self.names & other.names), *by_rid])

    def likeness(self, other: "Roster") -> float:
        """The Jaccard index of the two sets: shared ids over all ids."""
        shared = self.shared(other)
        return shared / max(len(self.names) + len(other.names) - shared, 1)


def refuse_duplicates(ids: Iterable[str], label: str, remedy: str = "") -> None:
    """Raise `InputError` if an id appears more than once."""
    if repeated := sorted(name for name, count in Counter(ids).items() if count > 1):
        raise InputError(
            f"In {label}, {a_few(repeated, 5)} appear{'s' * (len(repeated) == 1)} more than once. "
            + (remedy or "Each id must appear once: remove or rename the copies.")
        )


def no_shared_ids(label: str, ids: Iterable[str], other: str, others: Iterable[str]) -> InputError:
    """The error for two inputs that have no id in common."""
    ids, others = sorted(ids), sorted(others)
    return InputError(
        f"No ids are shared between {label} ({a_few(ids, 3)}) and {other} ({a_few(others, 3)}). "
        "Give the same people the same ids in every file, or name their column with --id-column."
    )


def unify_ids(
    ids: Mapping[str, Iterable[str]], preferred: str | None, ledger: Ledger
) -> dict[str, dict[str, str]]:
    """For each labelled input, map its ids to one spelling a person, whatever the inputs' order.

    The spelling is the one that no program has altered, else the `preferred` input's.
    """
    people: dict[str, dict[str, str]] = {}  # first spelling met, then input, to its spelling
    first_met: dict[str, str] = {}
    for label in sorted(ids, key=lambda label: (label != preferred, label)):
        input_ids = list(ids[label])
        # An exact match with any earlier input's spelling goes before the looser rules.
        exact = {first_met[name]: name for name in input_ids if name in first_met}
        taken = set(exact.values())
        rest = [name for name in input_ids if name not in taken]
        matched = match_ids(rest, people.keys() - exact.keys(), ledger, label)
        matched |= {name: person for person, name in exact.items()}
        for name in input_ids:
            person = matched.get(name, name)
            people.setdefault(person, {})[label] = name
            first_met.setdefault(name, person)
    unified: dict[str, dict[str, str]] = {label: {} for label in ids}
    for spellings in people.values():
        favourite = spellings.get(preferred or "")
        best = min(spellings.values(), key=lambda n: (_alterations(n), n != favourite, -len(n), n))
        for label, name in spellings.items():
            unified[label][name] = best
    return unified


def canonical_order(ids: Iterable[str]) -> list[str]:
    """Sort ids in an order that neither the files' order nor their spelling changes."""
    return sorted(ids, key=lambda name: (_bare(name), name))


def without_family(name: str) -> str:
    """An id without the family that PLINK joins to it in `0_NA19152` or `NA19152_NA19152`."""
    half = len(name) // 2
    if len(name) > 2 and name[:half] == name[half + 1 :] and name[half] in "_.":
        return name[:half]
    return name[2:] if name[:2] in ("0_", "0.") and len(name) > 2 else name


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _as_r_writes(name: str) -> str:
    name = _folded(name)
    name = name[1:] if name[:1] == "x" and name[1:2].isdecimal() else name
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else _PUNCTUATION.sub(".", name)


def _bare(name: str) -> str:
    if "." in name and (file := _RUN_FILE.fullmatch(name)):
        name = file[1]
    return _as_r_writes(without_family(name) if "_" in name else name)


def _rid_of_ptid(name: str) -> str | None:
    match = _PTID.search(_as_r_writes(name))
    return str(int(match[1])) if match else None


def _rid(name: str) -> str | None:
    plain = _bare(name)
    return plain.lstrip("0") if plain.isdecimal() else None


def _alterations(name: str) -> int:
    marks = (re.match("X[0-9]", name), "." in name, name != name.strip(), name[:2] == "0_")
    return sum(map(bool, marks)) + ("." in name and bool(_RUN_FILE.fullmatch(name)))


Key = Callable[[str], str | None]
_BY_RID = "by the RID that ends an ADNI PTID"
_RULES: tuple[tuple[Key, Key, str], ...] = (
    (_folded, _folded, "once case and spaces were ignored"),
    (_as_r_writes, _as_r_writes, "once punctuation, R's leading X and a final .0 were ignored"),
    (_bare, _bare, "once PLINK's family id, or a file's folder and ending, was ignored"),
    (_rid_of_ptid, _rid, _BY_RID),
    (_rid, _rid_of_ptid, _BY_RID),
)


def _grouped(names: Iterable[str], key: Key) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in sorted(names):
        if spelling := key(name):
            groups[spelling].append(name)
    return groups
