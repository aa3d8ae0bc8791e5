import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alois.core.errors import InputError
from alois.core.ledger import Ledger
from alois.io.ids import canonical_order, match_ids, unify_ids


def matched(ids, reference):
    return match_ids(ids, reference, Ledger(), "the view")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("TCGA.AG.3909", "TCGA-AG-3909"),
        ("X002_S_0729", "002_S_0729"),
        ("729.0", "729"),
        (" s1 ", "S1"),
        ("0_NA19152", "NA19152"),
        ("NA19152_NA19152", "NA19152"),
        ("002_S_0729", "729"),
        ("X002_S_0729", "729.0"),
        ("941_S_10002", "10002"),
    ],
)
def test_other_spellings_match_both_ways_and_it_is_said(one, other):
    ledger = Ledger()
    assert match_ids([one, "a"], [other, "b"], ledger, "the view") == {one: other}
    assert matched([other], [one]) == {other: one}
    assert len(ledger.notes) == 1
    assert ledger.notes[0].startswith("In the view, 1 id matched")
    assert one.strip() not in ledger.notes[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [("S1", "S01"), ("AD_1", "1"), ("1-12", "11-2"), ("1.5", "1")],
)
def test_different_ids_stay_apart(one, other):
    assert matched([one], [other]) == {}


def test_lost_zeros_never_make_two_people():
    assert matched(["001", "01", "1"], ["1", "001"]) == {"1": "1", "001": "001"}
    with pytest.raises(InputError, match=r"'071' is '71'.*leading zeros"):
        matched(["071", "100"], ["71", "100"])


def test_an_exact_match_goes_first_and_a_choice_is_refused():
    assert matched(["s1", "S1"], ["S1"]) == {"S1": "S1"}
    with pytest.raises(InputError, match=r"one to one: 'A\.1' could be 'A-1', 'A_1'"):
        matched(["A.1"], ["A-1", "A_1"])


ROSTERS = st.sets(st.from_regex(r"[A-C0-9]{1,3}-[0-9]{1,3}A", fullmatch=True), max_size=12)
RESPELLINGS = st.sampled_from(
    [
        str,
        str.lower,
        lambda name: f"0_{name}",
        lambda n: re.sub(r"^(?=\d)", "X", n.replace("-", ".")),
    ]
)


@given(ROSTERS, ROSTERS, RESPELLINGS)
def test_respelled_ids_find_their_own_partner_and_no_other(ours, theirs, respell):
    found = matched(map(respell, ours), theirs)
    assert found == {respell(name): name for name in ours & theirs}
    assert canonical_order(map(respell, ours)) == list(map(respell, canonical_order(ours)))


@given(st.lists(st.text("aAX01._- ", min_size=1, max_size=4)), st.data())
def test_any_match_is_one_to_one_and_the_same_from_either_side(ids, data):
    reference = data.draw(st.lists(st.text("aAX01._- ", min_size=1, max_size=4)))
    try:
        forward = matched(ids, reference)
    except InputError:
        with pytest.raises(InputError):
            matched(reference, ids)
    else:
        assert {b: a for a, b in forward.items()} == matched(reference[::-1], ids[::-1])
        assert len(set(forward.values())) == len(forward)


@given(ROSTERS, RESPELLINGS, st.permutations("abc"))
def test_the_unaltered_spelling_wins_whichever_input_has_it(people, respell, labels):
    inputs = dict(zip(labels, (people, map(respell, people), map(respell, people)), strict=True))
    for mapping in unify_ids(inputs, None, Ledger()).values():
        assert set(mapping.values()) == people
