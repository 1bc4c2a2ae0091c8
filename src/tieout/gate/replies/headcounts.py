"""`misreported`, for a price that holds for one and is given as what is due for several.

A record shows that its prices are for one if it lists several people or things, and what was paid is that
many times the prices. A total or a difference that follows from the prices alone is then too small.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import combinations

from tieout.gate.replies.figures import figures_in, figures_of
from tieout.gate.replies.grounds import Grounds, Headcount
from tieout.gate.replies.journal import Journal
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.replies.records import as_data, fields_of
from tieout.prose.assertions import DENIAL
from tieout.prose.reader import LONGEST_MESSAGE, read
from tieout.prose.statements import Statements
from tieout.values.amounts import Amount

_MOST_HEADS, _MOST_RECORDS, _MOST_SHOWN, _MOST_PARTS, _MOST_TEXTS, _REACH = 12, 8, 14, 4, 3, 120
#: Each may have paid a small fee on top of the prices.
_WITH_FEES = Decimal("1.4")
_CHANGE = re.compile(r"difference|additional|refund|charged?\b|to pay|extra|upgrad|sav(?:e|ings?)\b")
_WHOLE = re.compile(r"paid|refund|(?:original|current)\b.{0,30}total|total.{0,40}(?:original|current)")
#: Without one of these, the reply may price a new purchase, for which the record says nothing.
_OF_THE_RECORD = re.compile(r"original|current|difference|grade|chang|switch|refund|cancel")
_FOR_ONE = re.compile(r"\b(?:per|each|apiece)\b(?! (?:our|the|your|of)\b)|/ ?p")


def _amounts_for_all(said: Statements) -> list[tuple[Amount, str]]:
    """The amounts due, each with the words around it, unless the reply says that prices are for one."""
    prose = said.prose
    if not _OF_THE_RECORD.search(prose.folded) or _FOR_ONE.search(prose.folded):
        return []
    found = []
    for amount in prose.amounts[-_MOST_SHOWN:]:
        sentence = prose.sentence_at(amount.start)
        words = prose.folded[max(sentence.start, amount.start - _REACH) : min(sentence.end, amount.end + 40)]
        if (_CHANGE.search(words) or _WHOLE.search(words)) and not DENIAL.search(words):
            found += [] if prose.is_set_apart(amount.start) else [(amount, words)]
    return found


def find_headcounts(said: Statements, journal: Journal) -> tuple[list[Headcount], list[Decimal]]:
    """The records whose prices are for one of several, and the prices that the agent has lately shown."""
    if not said.prose.amounts:
        return [], []
    entries = journal.latest
    results = [entry for entry in entries if entry.tool and entry.text.startswith("{")][-_MOST_RECORDS:]
    headcounts = [one for entry in results for one in _headcounts(entry.tool, entry.text)]
    if not (headcounts and _amounts_for_all(said)):
        return [], []
    texts = [entry.text for entry in entries if entry.author == "agent"][-_MOST_TEXTS:]
    earlier = [read(text) for text in texts if len(text) <= LONGEST_MESSAGE]
    if any(_FOR_ONE.search(prose.folded) and prose.amounts for prose in earlier[-1:]):
        return headcounts, [amount.value for amount in said.prose.amounts[-_MOST_SHOWN:]]
    shown = [amount.value for prose in (*earlier, said.prose) for amount in prose.amounts]
    return headcounts, list(dict.fromkeys(reversed(shown)))[:_MOST_SHOWN]


@lru_cache(maxsize=128)  # Each later reply with a price asks about the same results.
def _headcounts(tool: str, result: str) -> list[Headcount]:
    if result.count("[{") < 2 or type(record := as_data(result)) is not dict:
        return []
    lists = [key for key, items in record.items() if type(items) is list and 2 <= len(items) <= _MOST_HEADS]
    if not (heads := [key for key in lists if not _is_priced(key, record[key])]):
        return []
    figures = [figure for figure in figures_in(result) if len(figure.path) == 2]
    prices = [figure.value for figure in figures if not figure.can_move]
    paid, listed = sum(figure.value for figure in figures if figure.can_move), sum(prices, Decimal(0))
    dues = {key: listed * len(record[key]) for key in heads}
    return [
        Headcount(tool, key, len(record[key]), prices)
        for key, due in dues.items()
        if 0 < due <= paid < due * _WITH_FEES
    ]


def _is_priced(key: str, items: list[object]) -> bool:
    """Whether any of the items under this key has a sum of money of its own."""
    return any(len(figure.path) == 2 for item in items for figure in figures_of(fields_of([item], (key,))))


def check_headcounts(said: Statements, grounds: Grounds) -> Iterator[Judgement]:
    """A judgement for the last amount that is a record's price for one, or the change in that price."""
    stated = {amount.value for amount in said.prose.amounts}
    for amount, words in _amounts_for_all(said)[::-1]:
        for held in grounds.headcounts:
            is_multiplied = any(value * held.count in stated for value in stated if value)
            if not is_multiplied and _is_for_one(amount.value, words, held, grounds.shown_amounts):
                detail = (
                    f"{held.tool} has {held.count} {held.key}, and {amount.value} rests on the price for one"
                )
                yield Judgement(Standing.CONTRADICTED, amount.start, amount.end, detail)
                return


def _is_for_one(value: Decimal, words: str, held: Headcount, shown: list[Decimal]) -> bool:
    old = sum(held.prices, Decimal(0))
    if value == old:
        return bool(_WHOLE.search(words))
    if not _CHANGE.search(words):
        return False
    new = [price for price in shown if price not in (value, old, *held.prices)]
    sizes = {1, min(len(held.prices), _MOST_PARTS)}
    sums = {sum(parts, Decimal(0)) for size in sizes for parts in combinations(new, size)}
    is_for_all = not sums.isdisjoint((old + value / held.count, old - value / held.count))
    return not is_for_all and not sums.isdisjoint((old + value, old - value))
