"""A field of an object takes shortcuts that an item of a list does not. Both must give the same result."""

import math
import random
from decimal import Decimal

import msgspec
import pytest

import tieout
from tieout.scoring import matching


def assert_alike(claim, record, options=""):
    profile = tieout.Profile.parse(f"[fields]\nx = {{ {options} }}")
    [quick] = tieout.score({"x": claim}, {"x": record}, profile).fields
    [general] = tieout.score({"x": [claim]}, {"x": [record]}, profile).fields
    assert quick == msgspec.structs.replace(general, path="x"), (claim, record)
    return quick


@pytest.mark.parametrize(
    ("option", "limit"),
    [("relative", 0.001), ("relative", 1e-15), ("relative", 0), ("absolute", 0.005), ("absolute", 1e-18)],
)
@pytest.mark.parametrize("kind", [float, Decimal])
def test_numbers_around_the_edge_of_a_tolerance(option, limit, kind):
    chance, outcomes = random.Random(1), set()
    records = [0.0, 5e-324, 1e-12, 1.7e308, math.inf, math.nan]
    records += [round(chance.uniform(-9, 9), 2) * 10.0 ** chance.randrange(-12, 17) for _ in range(15)]
    for record in records:
        for share in (0, 0.5, -0.998, 0.9999, 1, -1, 1.0001):
            claim = record + share * limit * (abs(record) if option == "relative" else 1)
            for near in (claim, math.nextafter(claim, math.inf), math.nextafter(claim, -math.inf)):
                outcomes.add(assert_alike(kind(repr(near)), kind(repr(record)), f"{option} = {limit}").match)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("record", "rule"),
    [
        ("Treasury", "string"),
        ("A-100", "string"),
        ("March 2026", "string"),
        ("USD 100", "amount"),
        ("3 PM", "time"),
        ("2Mar2026", "date"),
        ("2026-03-02T16:00:00Z", "timestamp"),
    ],
)
def test_text_in_another_case_keeps_its_rule(record, rule):
    field = assert_alike(record.swapcase(), record)
    assert (field.rule, field.match) == (rule, True)


@pytest.mark.parametrize(
    ("claim", "record", "matches"),
    [
        ("1000.5", "1000", False),
        ("1000", "1000.5", True),
        ("1e400", "2e400", False),
        ("1e400", "1e400", True),
    ],
)
def test_decimals_that_are_whole_or_past_any_float(claim, record, matches):
    assert assert_alike(Decimal(claim), Decimal(record)).match is matches


@pytest.mark.parametrize("claim", [True, False])
def test_booleans(claim):
    assert assert_alike(claim, True).match is claim


def test_a_word_or_an_id_is_mere_text_only_where_the_general_rule_says_so():
    chance, rules = random.Random(4), set()
    starts = ["R", "RM", "USD", "usd", "kr", "Rs", "S", "ORD", "T", "March", "noon", "CHF", "Z", "am", "e"]
    for _ in range(3000):
        digits = "".join(chance.choices("0123456789", k=chance.randrange(10)))
        record = chance.choice(starts) + chance.choice(["", "", "-", "_"]) + digits
        rules.add(rule := matching.rule_for(record, None))
        assert matching.is_same_wording(record.swapcase(), record) == (rule == "string"), record
    assert {"string", "amount"} <= rules


@pytest.mark.parametrize(
    ("claim", "record", "match"),
    [
        ("100.09", "100.0", True),
        ("100.1", "100.0", True),
        ("100.1000000000000000001", "100.0", False),
        ("101", "100", False),
        ("1.5E+400", "1.5E+400", True),
        ("1.5E+400", "2.5E+400", False),
    ],
)
def test_decimals_are_compared_exactly(claim, record, match):
    [field] = tieout.score({"n": Decimal(claim)}, {"n": Decimal(record)}).fields
    assert field.match is match
