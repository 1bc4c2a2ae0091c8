"""One grammar: cells and claims read numbers and dates alike, and DuckDB agrees with Python."""

import random
from decimal import Decimal

import duckdb
import pytest

from tieout.values import currencies, date_grammar, languages, numbers, numbers_v1, spellings
from tieout.values.spellings import Spelling

AMOUNTS = [
    ("$1,234.50", "1234.50", "$"),
    ("$(12.00)", "-12", "$"),
    ("$ (1,200.50)", "-1200.50", "$"),
    ("($   1,200.50)", "-1200.50", "$"),
    ("(1,200.50) €", "-1200.50", "€"),
    ("$ -", "0", "$"),
    ("- €", "0", "€"),
    ("1,23,456.00", "123456", None),
    ("₹1,23,456.00", "123456", "₹"),
    ("Rs. 500", "500", "Rs."),
    ("R$ 1.200,50", "1200.50", "R$"),
    ("-R$ 12,00", "-12", "R$"),
    ("1\u00a0200,50\u00a0kr", "1200.50", "kr"),
    ("kr. -12,50", "-12.50", "kr."),
    ("Fr. 1'200.50", "1200.50", "Fr."),
    ("12,50- EUR", "-12.50", "EUR"),
    ("USD $5", "5", "USD $"),
    ("$5 CAD", "5", "CAD"),
    ("1.234.567", "1234567", None),
    ("12.50-", "-12.50", None),
    ("15%", "0.15", "%"),
    ("-7,5 %", "-0.075", "%"),
    ("(2.5%)", "-0.025", "%"),
    ("R 120.00", "120", "R"),
    ("-R1 200,50", "-1200.50", "R"),
    ("R120.00", "120", "R"),
    ("GEL 12.50", "12.5", "GEL"),
    ("1,200.50 ALL", "1200.5", "ALL"),
    ("１，２３４．５０", "1234.5", None),
    ("￥１２０", "120", "￥"),
    ("1\u2009200,50 €", "1200.5", "€"),
]


@pytest.mark.parametrize(("text", "value", "unit"), AMOUNTS)
def test_an_amount_is_the_same_in_a_claim_and_in_a_cell(text, value, unit):
    in_cell = [spellings.read_number(text, mark) for mark in ("point", "comma")]
    for number in (numbers.read_claimed(text), *(found for found in in_cell if found is not None)):
        assert (number, getattr(number, "unit", None)) == (Decimal(value), unit)
        if unit:
            again = numbers.read_claimed(number.text)
            assert (again, again.unit) == (number, unit)
    assert in_cell != [None, None]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "-",
        "$",
        "--5",
        "(-5)",
        "(5",
        "$5 EUR",
        "1,2,3",
        "12,34.5",
        "5 apples",
        "R1.2",
        "5 R",
        "5m",
        "$5%",
        "1 2",
    ],
)
def test_other_text_is_no_number(text):
    assert numbers.read_claimed(text) is None
    assert spellings.read_number(text, "point") is None


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        *(
            (text, "2026-03-04")
            for text in (
                *("March 4, 2026", "Mar. 4th 2026", "4 March 2026", "4-Mar-26", "04MAR2026", "2026/03/04"),
                *(
                    "2026.3.4",
                    "4.3.2026",
                    "Wednesday, March 4, 2026",
                    "the 4th of March, 2026",
                    "2026年3月4日",
                ),
            )
        ),
        *(
            (text, "2026-03-04")
            for text in (
                *("4 mars 2026", "4. März 2026", "4 de marzo de 2026", "4 de março de 2026", "04-MÄR-26"),
                *("4 maart 2026", "4 марта 2026 г.", "4 marca 2026 r.", "4 Mart 2026", "２０２６/３/４"),
            )
        ),
        ("1er août 2026", "2026-08-01"),
        ("4 janv. 2026 10:30", "2026-01-04T10:30:00"),
        ("4 de abril de 2026", "2026-04-04"),
        ("4 listopada 2026", "2026-11-04"),
        ("4. listopada 2026", None),
        ("04.13.2026", "2026-04-13"),
        ("4.13.2026 1:05 PM", "2026-04-13T13:05:00"),
        ("13/04/2026", "2026-04-13"),
        ("4/13/2026 1:05 PM", "2026-04-13T13:05:00"),
        ("March 4, 2026 at 3 p.m.", "2026-03-04T15:00:00"),
        ("Wed, 04 Mar 2026 10:00:00 GMT", "2026-03-04T10:00:00Z"),
        *((text, None) for text in ("03/04/2026", "13/04/26", "Monday, March 4, 2026", "February 30, 2026")),
        *((text, None) for text in ("March 4", "March 2026", "4 March 2026 13 pm", "ORD-2026-03")),
    ],
)
def test_a_date_is_read_only_where_it_leaves_no_doubt(text, iso):
    assert spellings.read_evident_time(text) == iso
    if iso:
        assert iso in (spellings.read_time(text, "dmy"), spellings.read_time(text, "mdy"))


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("le mercredi 4 mars 2026", "2026-03-04"),
        ("Mittwoch, den 4. Ma\u0308rz 2026 um 10:30 Uhr", "2026-03-04T10:30:00"),
        ("quarta-feira, 4 de março de 2026", "2026-03-04"),
        *(
            (text, "2026-03-04")
            for text in (
                *("March the 4th, 2026", "20260304", "2026. 3. 4.", "4 Mar '26", "March 4, 2026."),
                *("2026–03–04", "4.März 2026", "marzo 4, 2026", "4TH MARCH 2026", "٢٠٢٦/٣/٤"),
            )
        ),
        ("04/13/26", "2026-04-13"),
        ("20260304T100000Z", "2026-03-04T10:00:00Z"),
        ("10:00 AM EST on March 4, 2026", "2026-03-04T10:00:00-05"),
        ("Wed Mar 4 10:00:00 CET 2026", "2026-03-04T10:00:00+01"),
        ("March 4, 2026 10:00 IST", None),
        ("20261304", None),
        ("lunes, 4 de marzo de 2026", None),
    ],
)
def test_a_claim_may_write_a_date_as_in_a_sentence(text, iso):
    assert spellings.read_evident_time(text) == iso


@pytest.mark.parametrize(
    ("text", "value", "code"),
    [
        ("120 pounds", 120, "GBP"),
        ("120 Swiss francs", 120, "CHF"),
        ("120 U.S. dollars", 120, "USD"),
        ("1 200 kronor", 1200, "SEK"),
        ("$1.2 million", 1_200_000, "USD"),
        ("€5k", 5000, "EUR"),
        ("\u200eCDN$ 5", 5, "CAD"),
        ("S/. ٣٤", 34, "PEN"),
        ("2 lakh rupees", 200_000, "INR"),
    ],
)
def test_a_claim_may_name_its_currency_and_scale(text, value, code):
    amount = numbers.read_claimed(text)
    assert amount == value and numbers.read_claimed(amount.text) == value
    assert not numbers.units_differ(amount, numbers.Quantity(1, code))
    assert numbers.units_differ(amount, numbers.Quantity(1, "PLN"))


@pytest.mark.parametrize("text", ["TOP 10", "all 5", "120 kgs", "2 cups", "5 grand", "5% million"])
def test_a_word_is_no_currency(text):
    assert numbers.read_claimed(text) is None


def test_times_of_day():
    texts = ["13:30", "1:30 PM", "1:30:00 p.m.", "13:30:00.000", "12 AM", "36:00:00", "9:05:07.250", "13:60"]
    assert list(map(date_grammar.read_time_of_day, texts)) == [
        *["13:30:00"] * 4, "00:00:00", "36:00:00", "09:05:07.25", None,
    ]  # fmt: skip


def test_every_sign_and_code_has_a_meaning():
    assert all(
        currencies.meaning(unit) for unit in (*currencies.SIGNS, *currencies.CODES, "US dollars", "kr.")
    )


def test_no_name_stands_for_two_months():
    for names in languages._MONTHS.values():
        for number, forms in enumerate(names.split(), 1):
            for name in forms.split("|"):
                assert spellings.read_evident_time(f"4 {name} 2026") == f"2026-{number:02}-04"


def scraps(count):
    rng = random.Random(16)
    parts = [
        *"$€-+(),.% 0179",
        "12",
        "234",
        "1,234",
        ".50",
        "R$",
        "kr",
        "USD",
        "e3",
        "2026",
        "/",
        "Mar",
        ":30",
    ]
    return sorted({"".join(rng.choices(parts, k=rng.randrange(1, 7))).strip() for _ in range(count)} - {""})


def test_a_number_of_version_1_keeps_its_value():
    for text in scraps(30_000):
        old = numbers_v1.read_claimed(text)
        if old is not None and len(set(numbers.mask_units(text)[1])) < 2:  # "$5€" contradicts itself.
            assert numbers.read_claimed(text) == old, text


def test_duckdb_and_python_take_the_same_cells_for_text():
    cells = scraps(6000) + [text for text, _, _ in AMOUNTS] + ["#N/A", "3 PM", "Wed, 4 Mar 2026 at 3 pm"]
    query = "select cell from (select unnest(?) as cell) where regexp_full_match(cell, ?)"
    typed = duckdb.connect().execute(query, [cells, spellings.pattern_of(list(Spelling))]).fetchall()
    only_python = {"1\u2009200,50 €", "１，２３４．５０", "￥１２０", "R120.00", "-R1 200,50"}
    in_python = {cell for cell in cells if spellings.spelling_of(cell) is not Spelling.TEXT}
    assert {cell for (cell,) in typed} == in_python - only_python
