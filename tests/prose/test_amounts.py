"""An amount is read whole, or not at all."""

from decimal import Decimal

import pytest

from tieout.values.amounts import Unread, find_amounts, find_money

WHOLE = {
    "$1,234.50": "1234.5", "€ 1 234,56": "1234.56", "1 234,56 €": "1234.56", "1.234,56 EUR": "1234.56",
    "€1.234": "1234", "$1 234.56": "1234.56", "$5 000": "5000", "EUR 12 500": "12500",
    "CHF 1'234.50": "1234.5", "₹12,34,567": "1234567", "$0.002": "0.002", "$.50": "0.5", "120 kr": "120",
    "USD 40": "40", "40USD": "40", "$2.5m": "2500000", "$2.5 M": "2500000", "$2.5MM": "2500000",
    "$1.2k": "1200", "$3bn": "3e9", "$1.5B": "1.5e9", "USD0.92 Million": "920000",
    "€2,5 million": "2500000", "€1.234m": "1234000", "₹2 lakh": "200000", "2.5 million dollars": "2500000",
    "$5 hundred": "500", "$2 grand": "2000", "$3 million USD": "3e6", "$12 and 50 cents": "12.5",
    "$12 and fifty cents": "12.5", "12 dollars and 5 cents": "12.05", "12 euros, 50 cents": "12.5",
    "£12 50p": "12.5", "$12 and 50¢": "12.5", "50 cents": "0.5", "75¢": "0.75",
    "twelve dollars and fifty-five cents": "12.55", "three hundred and forty dollars": "340",
    "a thousand dollars": "1000", "two million five hundred thousand euros": "2500000",
    "fifty cents": "0.5",
}  # fmt: skip
UNCLEAR = [
    "$2.5-million", "₹1.5 Cr", "$2 millions",
    "$5-10", "5-10 dollars", "$2-3 million", "$1,23,4", "$12.345.6", "$1,2345", "$1e6", "$12½", "$12 1/2",
    "12€50", "$5 100 times", "$2 and a half million", "$2 million 500 thousand", "$7xyz",
    "$12.50 and 50 cents", "half a million dollars", "a few hundred dollars", "one fifty dollars",
    "twelve point five dollars", "twelve dollars fifty", "two and a half thousand dollars", "$" + "9" * 60,
    "9" * 60 + " dollars",
]  # fmt: skip


@pytest.mark.parametrize("frame", ["{}", "It is {}.", "**{}** is due", "({}), I think"])
@pytest.mark.parametrize("words", WHOLE)
def test_an_amount_is_read_whole(words, frame):
    text = frame.format(words)
    (amount,) = find_money(text)
    assert (amount.value, text[amount.start : amount.end]) == (Decimal(WHOLE[words]), words)


@pytest.mark.parametrize("words", UNCLEAR)
def test_or_not_at_all(words):
    assert {type(found) for found in find_money(f"It is {words}. Shall I?")} <= {Unread}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("$450-$280", [450, 280]),
        ("$5,$6 and $7.", [5, 6, 7]),
        ("2x$50, or $50x2, or $50pp", [50, 50, 50]),
        ("A) $5 B) $6", [5, 6]),
        ("2 $50 vouchers", [50]),
        ("$50 100% back", [50]),
        ("$20 more, $30 minimum, $40 billed monthly", [20, 30, 40]),
        ("$12 and 50 more points", [12]),
        ("Total: 40\r\nCount: 3", [40]),
        ("We are in the 21st century, at the centre.", []),
    ],
)
def test_neighbours_are_not_taken_in(text, values):
    assert [amount.value for amount in find_amounts(text)] == values
