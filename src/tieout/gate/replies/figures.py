"""The sums of money in a call: those that it moved, and all that its record holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache

import msgspec

from tieout.gate.replies.grounds import Deed
from tieout.gate.replies.records import Field, fields_in
from tieout.gate.replies.tools import words_of
from tieout.prose.act_words import word_set
from tieout.prose.sums import agrees
from tieout.scoring.matching import number
from tieout.values import spellings
from tieout.values.amounts import find_amounts

_MOVED = word_set("amount amt refund refunded charge charged difference paid total fee cost sum")
_PRICED = word_set("price prices rate subtotal tax tip balance due value discount credit")
_COUNTED = word_set("quantity qty count hours days nights weeks months years seats tickets guests people")
UNITS = word_set("cents minor units usd eur gbp in")
_LONGEST_TEXT, GREATEST = 2000, 10**15


class Figure(msgspec.Struct, frozen=True):
    """A sum of money, with the keys that lead to it."""

    path: tuple[str, ...]
    value: Decimal
    can_move: bool
    """Its key is one such as `amount` or `refund`, and not `price` or `balance`."""

    def __str__(self) -> str:
        return f"{self.path[-1]} {self.value}" if self.path else str(self.value)


@lru_cache(maxsize=128)
def figures_in(text: str) -> tuple[Figure, ...]:
    """The sums of money in arguments or a result."""
    return tuple(figures_of(fields_in(text)))


def figures_of(fields: Iterable[Field]) -> Iterator[Figure]:
    """The fields whose keys name money, and the amounts that texts hold."""
    for field in fields:
        can_move = _can_move(field.path[-2:])
        if can_move is not None and (value := _sum_in(field.value)) is not None and abs(value) < GREATEST:
            yield Figure(field.path, value, can_move)
        elif isinstance(field.value, str) and " " in field.value:
            for amount in find_amounts(field.value[:_LONGEST_TEXT]):
                yield Figure(field.path, amount.value, False)


@lru_cache(maxsize=1024)
def _can_move(keys: tuple[str, ...]) -> bool | None:
    """From a field's key, after that of its parent. None if they name no money."""
    words = [word for key in keys[-1:] for word in words_of(key) if word not in UNITS][-1:]
    if not _MOVED.isdisjoint(words):
        return True
    return None if _PRICED.isdisjoint([*words, *keys[:-1]]) else False


def _sum_in(value: object) -> Decimal | None:
    """A refund's id such as R-5531 is not minus 5,531 rand."""
    return None if isinstance(value, str) and spellings.is_lettered_id(value) else number(value)


def moved_by(deed: Deed) -> list[Figure]:
    """The sums in its arguments, and those that its result has and the record before it had not."""
    before = Counter(figures_in(deed.before))
    moved = [figure for figure in figures_in(deed.args) if figure.can_move]
    given = Counter(abs(figure.value) for figure in moved)
    for figure in figures_in(deed.result):
        if before[figure]:
            before[figure] -= 1
        elif given[abs(figure.value)]:
            given[abs(figure.value)] -= 1
        elif figure.can_move and figure.value:
            moved.append(figure)
    return moved


def currencies_of(deed: Deed) -> list[str]:
    """What the fields of its arguments and its result name as the currency, in capitals."""
    texts = (text for text in (deed.args, deed.result) if "currency" in text.lower())
    fields = (field for text in texts for field in fields_in(text))
    return [str(field.value).upper() for field in fields if field.key_words[-1:] == ("currency",)]


def for_all_units(deed: Deed) -> list[Decimal]:
    """Beside `nights` or `quantity`, the amount that a call was given may be for one of them."""
    fields = (one for one in fields_in(deed.args) if len(one.path) == 1)
    counts = [number(one.value) for one in fields if not _COUNTED.isdisjoint(one.key_words[-1:])]
    figures = (one for one in figures_in(deed.args) if len(one.path) == 1)
    given = [one.value for one in figures if "total" not in one.path[0].lower()]
    return [amount * count for count in counts if count and abs(count) < GREATEST for amount in given]


def has_money(deed: Deed) -> bool:
    """Whether its arguments or its result hold any sum of money."""
    return bool(figures_in(deed.args) or figures_in(deed.result))


def is_among(stated: Decimal, values: Iterable[Decimal]) -> bool:
    """Whether an amount is one of these: as it is, rounded as shown, or with the record in minor units."""
    for value in values:
        size = abs(value)
        if abs(size - stated) < 1 and agrees(stated, size):
            return True
        if size == size.to_integral_value() and abs(size / 100 - stated) < 1 and agrees(stated, size / 100):
            return True
    return False
