import dataclasses
import datetime as dt
import math
import uuid
from decimal import Decimal

import pydantic
import pytest

import tieout


def score(claim, record, profile="", agent=None):
    return tieout.score(claim, record, tieout.Profile.parse(profile), agent)


def wrong(*args):
    return {field.path: field.reason for field in score(*args).wrong}


@pytest.mark.parametrize(
    ("claim", "record", "options", "matches"),
    [
        ("$1,234.50", 1234.5, "", True),
        ("(1,234.50)", -1234.5, "", True),
        ("−$5.00", -5.0, "", True),
        ("1234.50 EUR", 1234.5, "", True),
        ("1,23", 123.0, "", False),
        ("1.234,50", 1234.5, "", True),
        ("--5", 5.0, "", False),
        (10**30 + 1, 10**30, "", False),
        (101, 100, "absolute = 5", False),
        (101, 100, 'absolute = 5, type = "float"', True),
        (math.nan, math.nan, "", True),
        (math.nan, 1.0, "", False),
        (1e308, math.inf, "", False),
        ("nan", math.nan, "", False),
        (True, 1, "", False),
        (1, True, "", False),
        (1, True, 'type = "boolean"', True),
        (0, None, "", False),
        ("", None, "", False),
        ("STRASSE", "Straße", "", True),
        ("e\u0301", "é", "", True),
        ("ab", "AB", 'type = "exact"', False),
        ("7", 7, 'type = "exact"', False),
        ("2026-03-01T13:00:05+01:00", "2026-03-01 12:00:00", "", True),
        ("2026-03-01T12:00:05.000000001Z", "2026-03-01T12:00:00Z", "", False),
        (1772366400, "2026-03-01T12:00:00Z", "", False),
        (1772366400, "2026-03-01T12:00:00Z", 'type = "timestamp"', True),
        ("2026-03-01T23:59:00Z", "2026-03-01", "", True),
        ("2026-03-01T23:59:00-05:00", "2026-03-01", "", False),
    ],
)
def test_one_value_against_another(claim, record, options, matches):
    assert score({"v": claim}, {"v": record}, f"[fields]\nv = {{ {options} }}").fields[0].match is matches


def test_times_without_an_offset_are_in_the_profiles_zone():
    [field] = score(["2026-07-01 14:00"], ["2026-07-01T12:00Z"], 'timezone = "Europe/Berlin"').fields
    assert field.match
    assert field.instants == ("2026-07-01T12:00:00Z", "2026-07-01T12:00:00Z")


def test_each_wrong_field_has_its_reason_and_the_heaviest_come_first():
    claim = {"ok": 1, "low": 2, "a": {"b.c": 1}, "kind": [1]}
    record = {"ok": 1, "low": 1, "a": {}, "kind": 1, "top": 1}
    result = score(claim, record, '[fields]\nlow = "low"\ntop = "critical"')
    assert [(field.path, field.reason) for field in result.fields] == [
        ("top", "omitted"),
        ('a["b.c"]', "not in the record"),
        ("kind", "wrong type"),
        ("low", "differs"),
        ("ok", None),
    ]


@pytest.mark.parametrize("claim", [{"risk": None}, {"risk": {}}, {"risk": []}, {"risk": {"var": None}}, {}])
def test_no_shape_of_claim_dodges_must_match(claim):
    padding = {f"p{number}": 1 for number in range(100)}
    result = score(
        claim | padding, {"risk": {"var": 5}} | padding, '[fields]\n"risk.var" = { must_match = true }'
    )
    assert result.score < 0.05
    assert result.classification == "CATASTROPHIC"


def test_ignoring_by_default_fixes_the_denominator():
    padding = {f"p{number}": 1 for number in range(100)}
    assert score({"v": 2} | padding, {"v": 1} | padding, 'default = "ignore"\n[fields]\nv = "low"').score == 1


def test_keyed_items_are_named_by_their_key():
    claim = {"rows": [{"id": "7", "n": 2}, {"id": 9, "n": 1}]}
    assert wrong(
        claim, {"rows": [{"id": 8, "n": 1}, {"id": 7, "n": 1}]}, '[fields]\nrows = { key = "id" }'
    ) == {
        'rows[id="7"].n': "differs",
        "rows[id=9].id": "not in the record",
        "rows[id=9].n": "not in the record",
        "rows[id=8].id": "omitted",
        "rows[id=8].n": "omitted",
    }


def test_the_longer_path_wins_and_a_name_beats_a_wildcard():
    values = {"prices": {"a": 1, "b": 1}, "rows": [1, 1]}
    profile = '[fields]\n"prices.a" = 0.2\n"prices.*" = 0.4\n"$" = 0.1\n"rows[1]" = 0.9'
    weights = {field.path: field.weight for field in score(values, values, profile).fields}
    assert weights == {"prices.a": 0.2, "prices.b": 0.4, "rows[0]": 0.1, "rows[1]": 0.9}


def test_python_objects_score_like_their_json():
    @dataclasses.dataclass
    class Claim:
        id: uuid.UUID
        total: Decimal
        day: dt.date
        at: dt.datetime

    class Record(pydantic.BaseModel):
        id: str
        total: float
        day: str
        at: str

    moment = dt.datetime(2026, 3, 1, 12, tzinfo=dt.UTC)
    record = Record(id=str(uuid.UUID(int=7)), total=9.5, day="2026-03-01", at="2026-03-01T12:00:01Z")
    result = tieout.score(Claim(uuid.UUID(int=7), Decimal("9.50"), moment.date(), moment), record)
    assert (result.score, [field.rule for field in result.fields]) == (
        0,
        ["string", "float", "date", "timestamp"],
    )


def endless():
    value = {}
    value["again"] = value
    return value


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({}, "nothing to score"),
        ({"v": object()}, "no JSON form"),
        ({"v": Decimal("1e999999999")}, "more than 4300 digits"),
        ({"v": 10**5000}, "more than 4300 digits"),
        ({1: 1, "1": 1}, "repeated"),
        (endless(), "more than 128 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_scored_is_an_error(claim, message):
    with pytest.raises(tieout.InputError, match=message):
        tieout.score(claim, {"v": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('nmae = "x"', "p.toml:1: nmae: unknown option; did you mean 'name'?"),
        (
            '\n[fields]\nv = "critcal"',
            "p.toml:3: fields.v: 'critcal' is not a weight class; did you mean 'critical'?",
        ),
        ("[fields]\nv = { absolut = 1 }", "did you mean 'absolute'?"),
        ('[fields]\nrisk.var = "high"', 'needs quotes: "risk.var"'),
        ("[fields]\nv = 1.5", "from 0.1 to 1.0"),
        ("[fields]\nv = { absolute = -1 }", "0 or more"),
        ("[fields]\nv = { absolute = 1, relative = 1 }", "not both"),
        ('[fields]\nv = { weight = "ignore", must_match = true }', "cannot be ignored"),
        ('[fields]\n"a[" = "low"', "not a field path"),
        ("[agents.a]\nv = { absolute = 1 }", "only a weight may differ by agent"),
        ('timezone = "Europe/Berln"', "did you mean 'Europe/Berlin'?"),
        ('max_age = "soon"', "not a length of time"),
        ("name = “x”", "curly quotation marks"),
        ('name =\u00a0"x"', "no-break space"),
    ],
)
def test_a_faulty_profile_is_refused_with_its_place(text, message):
    with pytest.raises(tieout.InputError) as caught:
        tieout.Profile.parse(text, "p.toml")
    assert message in str(caught.value)
    assert str(caught.value).startswith("p.toml:")
