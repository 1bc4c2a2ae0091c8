"""How much a call moves, by what a policy's [money] table says of its tool."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from tieout.documents.digests import digest_of
from tieout.documents.json_values import EXACT
from tieout.documents.toml_text import TomlDocument
from tieout.gate import arguments
from tieout.gate.arguments import parse_path
from tieout.gate.dialogue.record import Write
from tieout.gate.settings import REFERENCE, Name, Table, check_path
from tieout.scoring import matching

#: The name of an argument that holds money, in a tool that the policy does not describe.
MONEY_KEY = re.compile(r"(?:amount|price|cost|fee|total|refund)s?\]*$", re.IGNORECASE)

_LARGEST, _SMALLEST_QUANTITY, _LARGEST_QUANTITY = Decimal("1e18"), Decimal("1e-9"), 10**10
_DIGEST_LENGTH = 16
#: The options of a [money] table that name a value, each with what its path may start from.
PATH_OPTIONS = {
    "amount": ("args", "data"),
    "moved": ("result", "args", "data"),
    "people": ("args", "data"),
    "quantity": ("args", "data"),
    "subject": ("args",),
}


class Money(Table, frozen=True, kw_only=True):
    """What one tool moves: `[money.refund]`. A figure is a path from `args` or `result`, or Rego's `data`."""

    amount: Name | None = None
    """What the customer will pay, as far as it is known before the call."""
    moved: Name | None = None
    """What the customer did pay, once there is a result."""
    refund: bool = False
    """The figures are what the customer gets."""
    cents: bool = False
    difference: bool = False
    """It moves the difference between two prices, and not a whole one."""
    quantity: Name | None = None
    """How many there are of the thing that a price is quoted for each of."""
    people: Name | None = None
    """Another name for `quantity`."""
    units: tuple[Name, ...] = ()
    """Stems of the words for what `quantity` counts, where its path does not show them."""
    subject: Name | None = None
    about: tuple[Name, ...] = ()
    not_about: tuple[Name, ...] = ()

    @property
    def count(self) -> str | None:
        """The figure under `quantity`, by either of its names."""
        return self.quantity or self.people

    def references(self) -> Iterator[tuple[str, str]]:
        """The options that ask Rego, with what each asks."""
        for option, roots in PATH_OPTIONS.items():
            if "data" in roots and (figure := getattr(self, option)) and REFERENCE.fullmatch(figure):
                yield option, figure


def read_money(document: TomlDocument) -> dict[str, Money]:
    """The [money] tables of policy.toml, by tool. Raises InputError for a fault in one."""
    tables = document.convert(dict[str, Money], "money") if "money" in document.data else {}
    for tool, money in tables.items():
        if not (money.amount or money.moved):
            raise document.error(("money", tool), "needs 'amount' or 'moved'")
        if money.people and money.quantity:
            raise document.error(("money", tool, "quantity"), "is another name for 'people'; give only one")
        if money.units and not money.count:
            raise document.error(("money", tool, "units"), "needs 'quantity'")
        _check_paths(document, tool, money)
    return tables


def _check_paths(document: TomlDocument, tool: str, money: Money) -> None:
    asked = dict(money.references())
    for option, roots in PATH_OPTIONS.items():
        if (figure := getattr(money, option)) and option not in asked:
            check_path(document, ("money", tool, option), figure)
            if next(iter(parse_path(figure)), None) not in set(roots) - {"data"}:
                starts = " or ".join(f'"{root}."' for root in roots)
                raise document.error(("money", tool, option), f"must start with {starts}")


def write_of(index: int, tool: str, args: dict[str, Any], money: Money | None) -> Write:
    """A write, as far as its arguments show it. Without a [money] table, its amount has no direction."""
    if money:
        return payment(index, money, {"tool": tool, "args": args}, {})
    amounts = [value for name, value in args.items() if MONEY_KEY.search(name)]
    return Write(index, tool, _amount(amounts) if len(amounts) == 1 else None, digest=_digest(args))


def payment(index: int, money: Money, document: dict[str, Any], answers: dict[str, Any]) -> Write:
    """`document` is Rego's `input`, and `answers` holds the value of each `data.` reference."""
    amount = _amount(_values(figure_of(money, document), document, answers))
    if amount is not None:
        amount = amount.scaleb(-2) if money.cents else amount
        amount = -amount if money.refund else amount
    quantity, args = _count(_values(money.count, document, answers)), document["args"]
    return Write(index, document["tool"], amount, subject_at(money.subject, args), quantity, _digest(args))


def figure_of(money: Money, document: dict[str, Any]) -> str | None:
    """Once there is a `result`, what the call did move counts, where the policy says how to tell."""
    return money.moved if money.moved and "result" in document else money.amount


def subject_at(path: str | None, args: dict[str, Any]) -> str | None:
    """The one id that a call's arguments have at a path such as `args.order`, if they have one."""
    ids = arguments.ids_at({"args": args}, path) if path else []
    return ids[0] if len(ids) == 1 and ids[0].strip("# ") else None


def _digest(args: dict[str, Any]) -> str:
    return digest_of(args)[:_DIGEST_LENGTH]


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


def _count(values: list[Any]) -> int | Decimal | None:
    """A number, or the length of a list."""
    value = values[0] if len(values) == 1 else values
    number = len(value) if isinstance(value, list) else matching.number(value)
    if not (number and _SMALLEST_QUANTITY <= number <= _LARGEST_QUANTITY):
        return None
    return int(number) if number == int(number) else Decimal(number)
