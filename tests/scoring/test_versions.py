"""What each version of the scoring rules reads. The older ones still recompute old evidence."""

import random
from decimal import Decimal
from pathlib import Path

import pytest

import tieout
from tieout.scoring import candidates, doubts, matching
from tieout.scoring.profile import rules_of
from tieout.scoring.result import RULES_VERSION
from tieout.scoring.scorer import score_with
from tieout.values.instants import Zone


def score(claim, record, fields="", version=RULES_VERSION):
    rules = rules_of(tieout.Profile.parse(f"[fields]\n{fields}"), None, version)
    return score_with(claim, record, rules, Zone())


@pytest.mark.parametrize(
    ("claim", "record", "options", "before", "now"),
    [
        ("EUR 120.00", "USD 120.00", 'type = "float"', True, False),
        ("¥100", "$100", 'type = "integer"', True, False),
        ("C$5", "US$5", 'type = "float"', True, False),
        ("$5 EUR", 5, "", True, False),
        ("EUR 120.00", "USD 120.00", "", False, False),
        ("$120.00", "USD 120.00", 'type = "float"', True, True),
        ("$120", "USD 120.00", "", False, True),
        (120, "USD 120.00", "", False, True),
        ("$1,000.90", "$1,000.00", "", False, False),
        ("$1,000.90", "$1,000.00", "absolute = 1", False, True),
        ("$(12.00)", -12.0, "", False, True),
        ("$ -", 0, "", False, True),
        ("1,23,456.00", 123456.0, "", False, True),
        ("1 234,50 kr", 1234.5, "", False, True),
        ("12 euros", "€12", "", False, True),
        ("12%", 0.12, "", False, True),
        ("12%", 12, "", False, False),
        ("5%", "$0.05", "", False, False),
        ("$0.05", "5%", "", False, False),
        ("1.234", 1234, "", False, False),
        ("7", "007", "", False, False),
        ("March 4, 2026", "2026-03-04", "", False, True),
        ("2026/03/04", "2026-03-04", "", False, True),
        ("2026-03-04", "4 Mar 2026", "", False, True),
        ("March 5, 2026", "2026-03-04", "", False, False),
        ("03/04/2026", "2026-03-04", "", False, False),
        ("03/04/2026", "2026-04-03", "", False, False),
        ("03/04/2026", "03/04/2026", "", True, True),
        ("march4,2026", "March 4, 2026", "", True, True),
        ("March 4, 2026 at 3:00 PM UTC", "2026-03-04T15:00:02Z", "", False, True),
        ("March\u00a04,  2026", "2026-03-04", "", False, True),
        ("4TH MARCH 2026", "2026-03-04", "", False, True),
        ("2026\u201103\u201104", "2026-03-04", "", False, True),
        ("Wed Mar  4 10:00:00 UTC 2026", "2026-03-04T10:00:00Z", "", False, True),
        ("March 4, 2026 10:00 GMT+2", "2026-03-04T08:00:00Z", "", False, True),
        ("March 4, 2026 10:00 UTC+5:30", "2026-03-04T04:30:00Z", "", False, True),
        ("March 4, 2026 10:00 GMT+2", "2026-03-04T10:00:00Z", "", False, False),
        (1.2, "1.200 €", "", False, False),
        ("1.200€", "1.200 €", "", True, True),
        (3.459, "$3.459", "", False, True),
        ("CHF 12.-", 12, "", False, True),
        ("CHF 12.-", -12, "", False, False),
        ("1.200,- €", 1200, "", False, True),
        ("Rs. 1,200/-", 1200, "", False, True),
        ("12.50-", -12.5, "", False, True),
        ("US $120", "USD 120", "", False, True),
        ("US $120", "CAD 120", "", False, False),
        ("1:30 PM", "13:30:00", "", False, True),
        ("1:30", "13:30:00", "", False, False),
    ],
)
def test_one_value_under_each_version(claim, record, options, before, now):
    results = [score({"v": claim}, {"v": record}, f"v = {{ {options} }}", version) for version in (1, 2)]
    assert [result.fields[0].match for result in results] == [before, now]


@pytest.mark.parametrize(
    ("written", "right", "wrong"),
    [
        ("50 cents", 0.5, 50),
        ("50 cents", "$0.50", "£0.50"),
        ("0 cents", 0, 1),
        ("50¢", "€0.50", "€5.00"),
        ("1,250 Cents", "USD 12.50", "USD 1,250.00"),
        ("5 eurocent", "EUR 0.05", "USD 0.05"),
        ("99 pence", "£0.99", "$0.99"),
        ("12 dollars and 5 cents", "$12.05", "$12.50"),
        ("-$12 and 50 cents", -12.5, -11.5),
        ("12€50", "€12.50", "$12.50"),
        ("1\u202f200€05", 1200.05, 1205.0),
        ("12 euros 50", 12.5, 1250),
        ("1,2 Mio. €", 1_200_000, 12_000_000),
        ("€ 1,2 Mio.", "EUR 1,200,000.00", "USD 1,200,000.00"),
        ("-3 Mrd. Euro", -3_000_000_000, 3_000_000_000),
        ("1,5 milliard d'euros", 1_500_000_000, 1_500_000),
        ("2 mil millones de euros", 2_000_000_000, 2_000_000),
        ("120 Tsd. CHF", 120_000, 120),
        ("04MAR26", "2026-03-04", "2004-03-26"),
        ("4/Mar/26", "2026-03-04", "2026-04-03"),
        ("04MAR2026:10:00:00", "2026-03-04T10:00:00Z", "2026-03-04T11:00:00Z"),
        ("04/Mar/2026:10:00:00 +0200", "2026-03-04T08:00:00Z", "2026-03-04T10:00:00Z"),
    ],
)
def test_version_2_reads_shorthands_in_a_claim_and_in_a_record(written, right, wrong):
    for claim, record in ((written, right), (right, written)):
        assert [score({"v": claim}, {"v": record}, version=version).score for version in (1, 2)] == [1, 0]
    assert score({"v": written}, {"v": wrong}).score == score({"v": wrong}, {"v": written}).score == 1


@pytest.mark.parametrize(
    "text",
    [
        *("1.200 Mio. €", "1,200 Mio. €", "12€5", "12€500", "2 Billionen €", "5 Miles", "50 centimetres"),
        *("£12 and 50 cents", "$12.50 and 5 cents", "$12 and 150 cents", "12 50 cents", "about 50 cents"),
        *("30FEB26", "04MAR261", "A04MAR26"),
    ],
)
def test_a_shorthand_that_leaves_doubt_is_not_read(text):
    assert (matching.number(text), matching.respelt(text)) == (None, "")


@pytest.mark.parametrize(
    ("claim", "record", "doubt"), [("50 cents", 50, "counts cents"), ("04MAR55", "1955-03-04", "century")]
)
def test_a_shorthands_other_reading_accuses_nobody(claim, record, doubt):
    with pytest.raises(tieout.InputError, match=doubt):
        doubts.check(score({"v": claim}, {"v": record}), "UTC")


def test_the_first_releases_evidence_verifies_where_version_2_would_score_otherwise():
    """One verdict certified EUR against USD, and the other accused dates and amounts that were right."""
    folder = Path(__file__).with_name("rules_1")
    verification = tieout.verify(folder / "ledger.jsonl", folder / "trust.json")
    assert verification.verified and verification.entries["verdict"] == 2


def test_keys_and_unordered_items_pair_across_spellings():
    claim = [{"day": "March 5, 2026", "fee": "$(2.00)"}, {"day": "2026/03/04", "fee": "€1"}]
    record = [{"day": "2026-03-04", "fee": "EUR 1.00"}, {"day": "2026-03-05", "fee": -2.0}]
    for pairing in ('key = "day"', 'key = "fee"', "unordered = true"):
        assert score(claim, record, f'"$" = {{ {pairing} }}').score == 0


def test_an_ambiguous_date_or_number_is_named():
    assert "which mark" in score({"n": "1.234 €"}, {"n": 1234}).warnings[0]
    [warning] = score({"due": "03/04/2026"}, {"due": "2026-03-04"}).warnings
    assert warning.startswith("due: '03/04/2026' does not show the order")


STATE = {"value": 1, "risk": {"var": 2}, "refund": None, "none": [], "rows": [{"n": 1}, {"n": 2, "m": 3}]}


@pytest.mark.parametrize(
    ("path", "advice"),
    [("Value", "'value'"), ("rsk.var", "'risk'"), ("risk.vaar", "'var'"), ("rows[*].x", ""), ("rows.n", "")],
)
def test_a_must_match_field_that_neither_side_has_is_no_pass(path, advice):
    fields = f'"{path}" = {{ must_match = true }}'
    with pytest.raises(tieout.InputError, match=f"must match, but neither.*{advice}") as caught:
        score(STATE, STATE, fields)
    assert path in str(caught.value)
    assert score(STATE | {"value": 2}, STATE, fields).classification == "CATASTROPHIC"
    assert score(STATE, STATE, fields, version=1).score == 0
    assert score(STATE, STATE, fields.replace("}", ", optional = true }")).score == 0


@pytest.mark.parametrize("path", ["refund.amount", "none[*].n", "rows[*].m", "rows[5].n", "risk.*", "$"])
def test_a_must_match_field_may_have_no_place_or_be_in_some_items(path):
    assert score(STATE, STATE, f'"{path}" = {{ must_match = true }}').score == 0


def test_a_wrong_critical_field_that_is_outweighed_is_warned_of():
    padding = {f"p{number}": 1 for number in range(90)}
    fields = 'total = "critical"\nsecret = "critical"'
    result = score({"total": 2} | padding, {"total": 1, "secret": 1} | padding, fields)
    assert result.classification == "NORMAL"
    [warning] = result.warnings
    assert warning.startswith("2 critical fields are wrong (total, and 1 more)")
    assert not score({"total": 2}, {"total": 1}, fields).warnings


def side(number):
    return ("buy", "sell")[number % 2]


def price(number):
    """Two clusters of distinct prices, each within the tolerance of its neighbours."""
    return Decimal(10 + 10 * (number % 2)) + Decimal(number).scaleb(-7)


@pytest.mark.parametrize(
    ("claimed", "recorded"),
    [
        (lambda n: {"side": side(n + 1), "price": n % 2}, lambda n: {"side": side(n), "price": n % 2}),
        (lambda n: {"side": side(n + 1), "price": price(n)}, lambda n: {"side": side(n), "price": price(n)}),
        (lambda n: {"bid": price(n), "ask": price(n + 1)}, lambda n: {"bid": price(n), "ask": price(n)}),
        (lambda n: [price(2 * n), price(2 * n + 1)], lambda n: [price(2 * n + 1), price(2 * n)]),
        (lambda n: {"price": price(n)}, lambda n: {"price": price(n), "side": side(n)}),
    ],
    ids=["identical", "near", "two tolerances", "swapped positions", "a field left out"],
)
def test_a_wholly_wrong_list_of_alike_items_is_scored(claimed, recorded):
    claim, record = ([make(number) for number in range(2000)] for make in (claimed, recorded))
    assert score(claim, record, '"$" = { unordered = true, weight = "high" }').score == 1


@pytest.mark.parametrize("seed", range(12))
def test_sifting_loses_no_pair(seed, monkeypatch):
    rng = random.Random(seed)

    def item():
        whole = {"a": rng.choice("xy"), "b": 1 + rng.randrange(8) / 2000, "c": [rng.randrange(2), None]}
        return {key: value for key, value in whole.items() if rng.random() < 0.9}

    claim, record = ([item() for _ in range(60)] for _ in range(2))
    fields = '"$" = { unordered = true }\n"[*].a" = "high"'

    def paired():
        return len({field.path.split("]")[0] for field in score(claim, record, fields).fields if field.match})

    sifted = paired()
    monkeypatch.setattr(candidates, "_FEW", 10**9)
    assert sifted == paired() > 0
