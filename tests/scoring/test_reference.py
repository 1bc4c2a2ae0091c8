"""Holds the scorer to a plain reference in fractions, written from docs/scoring.md alone."""

import itertools
from decimal import Decimal
from fractions import Fraction
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import tieout
from tieout.scoring import pairing

ABSENT = object()
WEIGHTS = ["0.1", "0.3", "0.5", "0.8", "0.95", "1.0"]


def matches(claim, record, absolute=None):
    if claim is None or record is None:
        return claim is record
    if isinstance(record, bool):
        return claim is record
    if isinstance(record, str):
        return isinstance(claim, str) and "".join(claim.lower().split()) == "".join(record.lower().split())
    if isinstance(claim, bool | str):
        return False
    gap = abs(Fraction(claim) - Fraction(record))
    if isinstance(record, int):
        return gap == 0
    if absolute is not None:
        return gap <= Fraction(absolute)
    return gap / max(abs(Fraction(record)), Fraction(1, 10**9)) <= Fraction(1, 1000)


def leaves(value):
    items = list(value.values()) if isinstance(value, dict) else value
    return sum(map(leaves, items)) if isinstance(items, list) and items else 1


def outcomes(claim, record):
    """True or False for each scored field, under a weight that names every leaf."""
    if claim is ABSENT or record is ABSENT:
        return [False] * leaves(record if claim is ABSENT else claim)
    if isinstance(claim, dict) and isinstance(record, dict):
        pairs = [(claim.get(key, ABSENT), record.get(key, ABSENT)) for key in claim.keys() | record.keys()]
    elif isinstance(claim, list) and isinstance(record, list):
        pairs = list(itertools.zip_longest(claim, record, fillvalue=ABSENT))
    elif isinstance(claim, dict | list) or isinstance(record, dict | list):
        return [False]
    else:
        return [matches(claim, record)]
    return [outcome for pair in pairs for outcome in outcomes(*pair)] if pairs else [True]


def classify(score):
    return (
        "NORMAL" if score <= Fraction(5, 100) else "WARNING" if score <= Fraction(10, 100) else "CATASTROPHIC"
    )


decimals = st.builds(
    lambda n, places: Decimal(n).scaleb(-places), st.integers(-(10**9), 10**9), st.integers(1, 6)
)
scalars = st.none() | st.booleans() | st.integers(-3, 3) | decimals | st.text("abAB ", max_size=3)
trees = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


@st.composite
def misreported(draw, value):
    """Mostly the value itself; numbers often at the very edge of the tolerance."""
    if draw(st.integers(0, 14)) == 14:
        return draw(trees)
    if isinstance(value, dict):
        return {key: draw(misreported(item)) for key, item in value.items() if draw(st.integers(0, 14)) < 14}
    if isinstance(value, list):
        return [draw(misreported(item)) for item in value if draw(st.integers(0, 14)) < 14]
    if isinstance(value, Decimal):
        return value * Decimal(
            draw(st.sampled_from(["1", "1.001", "0.999", "1.00100000001", "0.99899999999"]))
        )
    return value.swapcase() if isinstance(value, str) else value


@settings(max_examples=400)
@given(st.data(), st.lists(st.tuples(trees, st.sampled_from(WEIGHTS)), min_size=1, max_size=8))
def test_nested_claims_score_as_the_reference_does(data, parts):
    record = {f"f{number}": value for number, (value, _) in enumerate(parts)}
    weights = {f"f{number}": weight for number, (_, weight) in enumerate(parts)}
    claim = {name: data.draw(misreported(value)) for name, value in record.items()}
    profile = tieout.Profile.parse("[fields]\n" + "".join(f"{name} = {w}\n" for name, w in weights.items()))
    fields = [(Fraction(weights[name]), ok) for name in record for ok in outcomes(claim[name], record[name])]
    expected = sum(weight for weight, ok in fields if not ok) / sum(weight for weight, _ in fields)

    result = tieout.score(claim, record, profile)

    assert (len(result.fields), len(result.wrong)) == (len(fields), sum(not ok for _, ok in fields))
    assert (result.score, result.classification) == (float(expected), classify(expected))


@given(st.sampled_from(WEIGHTS), st.integers(1, 5), st.sampled_from([10, 20]), st.integers(-1, 1))
def test_thresholds_are_inclusive_for_every_weight(weight, wrong, one_in, beyond):
    total = wrong * one_in + beyond
    record = {f"f{number}": 1 for number in range(total)}
    claim = record | {f"f{number}": 2 for number in range(wrong)}
    result = tieout.score(claim, record, tieout.Profile.parse(f"default = {weight}"))
    assert result.classification == classify(Fraction(wrong, total))


@given(decimals, st.sampled_from(["1.001", "0.999", "1.00101", "0.99899"]))
def test_a_binary_float_counts_as_the_decimal_that_it_prints(record, factor):
    claim = record * Decimal(factor)
    assert tieout.score([float(claim)], [float(record)]).fields[0].match == matches(claim, record)


halves = st.integers(0, 12).map(lambda n: Decimal(n * 5).scaleb(-1))
points = st.lists(st.fixed_dictionaries({"x": halves, "y": halves}), max_size=5)


@settings(max_examples=300)
@given(points, points.filter(bool), st.randoms(use_true_random=False))
def test_unordered_items_pair_as_often_as_any_arrangement_allows(claim, record, random):
    profile = tieout.Profile.parse("[fields]\npoints = { unordered = true, absolute = 1.5 }")
    size = max(len(claim), len(record))
    most = max(
        sum(
            place < len(record) and all(matches(item[key], record[place][key], "1.5") for key in item)
            for item, place in zip(claim, places, strict=True)
        )
        for places in itertools.permutations(range(size), len(claim))
    )
    random.shuffle(claim)
    result = tieout.score({"points": claim}, {"points": record}, profile)
    assert len(result.fields) - len(result.wrong) == 2 * most
    assert len(result.wrong) == 2 * (len(claim) + len(record) - 2 * most)


rows = st.lists(
    st.fixed_dictionaries({"id": st.sampled_from([1, 2, "2", "a", "A", "b"]), "n": st.integers(0, 2)}),
    max_size=6,
)


@given(rows, rows, st.randoms(use_true_random=False))
def test_the_order_of_keyed_items_never_changes_a_score(claim, record, random):
    profile = tieout.Profile.parse('[fields]\nrows = { key = "id" }')
    first = tieout.score({"rows": claim}, {"rows": record}, profile)
    random.shuffle(claim)
    random.shuffle(record)
    assert tieout.score({"rows": claim}, {"rows": record}, profile).score == first.score


@given(rows, st.randoms(use_true_random=False))
def test_the_short_way_of_pairing_by_key_changes_nothing(record, random):
    profile = tieout.Profile.parse('[fields]\nrows = { key = "id" }')
    claim = [row | {"n": random.randrange(3)} for row in random.sample(record, len(record))]
    with mock.patch.object(pairing, "by_identical_key", return_value=None):
        general = tieout.score({"rows": claim}, {"rows": record}, profile)
    assert tieout.score({"rows": claim}, {"rows": record}, profile) == general
