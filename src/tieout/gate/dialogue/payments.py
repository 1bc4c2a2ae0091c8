"""How much a call moves, by what a policy's [money] table says of its tool."""

from decimal import Decimal
from typing import Any

from tieout.documents.json_values import EXACT
from tieout.gate import arguments
from tieout.gate.dialogue.record import Write
from tieout.gate.settings import Money
from tieout.scoring import matching

_LARGEST, _MOST_PEOPLE = Decimal("1e18"), 10_000


def payment(index: int, money: Money, document: dict[str, Any], answers: dict[str, Any]) -> Write:
    """`document` is Rego's `input`, and `answers` holds the value of each `data.` reference."""
    amount = _amount(_values(figure_of(money, document), document, answers))
    if amount is not None:
        amount = amount.scaleb(-2) if money.cents else amount
        amount = -amount if money.refund else amount
    people = _count(_values(money.people, document, answers))
    return Write(index, document["tool"], amount, subject_at(money.subject, document["args"]), people)


def figure_of(money: Money, document: dict[str, Any]) -> str | None:
    """Once there is a `result`, what the call did move counts, where the policy says how to tell."""
    return money.moved if money.moved and "result" in document else money.amount


def subject_at(path: str | None, args: dict[str, Any]) -> str | None:
    ids = arguments.ids_at({"args": args}, path) if path else []
    return ids[0] if len(ids) == 1 and ids[0].strip("# ") else None


def _values(figure: str | None, document: dict[str, Any], answers: dict[str, Any]) -> list[Any]:
    if figure is None:
        return [None]
    return [answers.get(figure)] if figure.startswith("data") else arguments.values_at(document, figure)


def _amount(values: list[Any]) -> Decimal | None:
    total = Decimal(0)
    for number in map(matching.number, values):
        if number is None or not -_LARGEST < number < _LARGEST:
            return None
        total = EXACT.add(total, number)
    return total


def _count(values: list[Any]) -> int | None:
    """A number, or the length of a list."""
    value = values[0] if len(values) == 1 else values
    number = len(value) if isinstance(value, list) else matching.number(value)
    return int(number) if number and 1 <= number <= _MOST_PEOPLE and number == int(number) else None
