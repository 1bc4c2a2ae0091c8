"""The sizes of errors, and the marks in texts."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieout
from tieout.scoring.result import Field
from tieout.server.console import differences
from tieout.views import deviations


@pytest.mark.parametrize(
    ("claim", "record", "words"),
    [
        (Decimal("141900.50"), Decimal("128400.50"), "13,500.00 too high (+10.5%)"),
        ("$1,200", 1500, "300 too low (-20%)"),
        ("1.250,00 €", "€1,000.00", "250.00 too high (+25%)"),
        ("$900", "€1,000", None),
        (-150, -100, "50 too low (-50%)"),
        (7, 0, "7 too high"),
        (Decimal("1e300"), 2, "1.00e+300 too high (+5e+301%)"),
        ("2026-03-02T15:30:00Z", "2026-03-02T18:00:00+02:00", "30 minutes early"),
        ("2026-03-05", "2026-03-02", "3 days late"),
        ("many", 3, None),
        (True, False, None),
        ("1234", "1243", None),
    ],
)
def test_the_size_of_an_error(claim, record, words):
    [field] = tieout.score({"x": claim}, {"x": record}).wrong
    assert deviations.describe(field) == words


TEXTS = st.lists(st.sampled_from(["pay", "paid", " ", "30", "90", ".", "é"]), min_size=13, max_size=20).map(
    "".join
)


@given(TEXTS, TEXTS)
def test_the_pieces_spell_both_texts_and_the_unmarked_ones_are_shared(claim, record):
    if sides := differences.marked(Field("x", False, 1.0, claim, record, "exact")):
        assert ["".join(piece.text for piece in side) for side in sides] == [f'"{claim}"', f'"{record}"']
        first, second = ([piece.text for piece in side if not piece.style] for side in sides)
        assert first == second
    else:
        assert claim == record


def test_texts_of_any_length_give_a_short_answer():
    sides = differences.marked(Field("x", False, 1.0, "a b " * 100_000, "b c " * 100_000, "string"))
    assert [sum(len(piece.text) for piece in side) < 500 for side in sides] == [True, True]
