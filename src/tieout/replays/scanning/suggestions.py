"""The rules that an agent's habits suggest: caps, and look-ups that nearly always come first."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, TypeVar

import msgspec

from tieout.documents.json_values import EXACT
from tieout.gate import arguments
from tieout.gate.replies.tools import ToolEffect, words_of
from tieout.prose.act_words import word_set
from tieout.replays.scanning.calls import LoggedCall
from tieout.replays.scanning.shapes import leaves_of
from tieout.scoring import paths
from tieout.values.plurals import counted

N = TypeVar("N", int, Decimal)

#: A cap leaves room for this share of the conversations that use the tool.
_USUAL = 0.95
#: A look-up is a habit if it came before this share of a write's calls, and at least so many of them.
_NEARLY_ALWAYS, _FEWEST_CALLS = 0.9, 3
_SUMS = word_set("amount total price cost value sum fee charge refund credit cents quantity qty")
_NOT_SUMS = word_set("id ids number index code")


class Suggestion(msgspec.Struct, frozen=True):
    """One rule for a draft, and what in the logs speaks for it."""

    table: str
    name: str
    tool: str
    message: str
    options: dict[str, Any]
    grounds: str


class Habits:
    """Learns from the calls that succeeded, of every tool that may write."""

    def __init__(self) -> None:
        self._calls = Counter[str]()
        #: By tool, how many conversations made each number of calls.
        self._per_conversation = defaultdict[str, Counter[int]](Counter)
        #: By tool and argument, how many conversations came to each sum, and how many calls had one.
        self._sums = defaultdict[tuple[str, str], Counter[Decimal]](Counter)
        self._summed = Counter[tuple[str, str]]()
        #: By write, how many calls followed each look-up, with the same value of an argument or with any.
        self._followed = defaultdict[str, Counter[tuple[str, str]]](Counter)

    def add(self, calls: list[LoggedCall]) -> None:
        """Take the calls of one conversation."""
        done = [call for call in calls if call.succeeded and call.made.has_arguments]
        writes = [call for call in done if call.nature.effect in (ToolEffect.WRITES, ToolEffect.UNCLEAR)]
        for tool, count in Counter(call.tool for call in writes).items():
            self._calls[tool] += count
            self._per_conversation[tool][count] += 1
        self._add_sums(writes)
        self._add_order(done)

    def suggestions(self) -> Iterator[Suggestion]:
        """For each tool in turn, the most used first."""
        for tool, _ in self._calls.most_common():
            yield from self._look_up(tool)
            yield self._cap(tool)
            for key in self._sums:
                if key[0] == tool and self._summed[key] == self._calls[tool]:
                    yield self._budget(*key)

    def _add_sums(self, writes: list[LoggedCall]) -> None:
        totals = defaultdict[tuple[str, str], Decimal](Decimal)
        for call in writes:
            for path, name in leaves_of(call.made.args):
                if _names_a_sum(name) and (amount := arguments.amount_at(call.made.args, path)) is not None:
                    totals[call.tool, path] = EXACT.add(totals[call.tool, path], amount)
                    self._summed[call.tool, path] += 1
        for key, total in totals.items():
            self._sums[key][total] += 1

    def _add_order(self, done: list[LoggedCall]) -> None:
        asked = defaultdict[tuple[str, str], set[str]](set)
        for call in done:
            named = [("", ""), *_names(call)]
            if call.nature.effect is ToolEffect.READS:
                for key in named:
                    asked[key].add(call.tool)
            else:
                self._followed[call.tool].update((tool, key[0]) for key in named for tool in asked[key])

    def _look_up(self, tool: str) -> Iterator[Suggestion]:
        calls = self._calls[tool]
        habits = {
            key: count
            for key, count in sorted(self._followed[tool].items())
            if count >= max(_FEWEST_CALLS, _NEARLY_ALWAYS * calls)
        }
        if not habits:
            return
        earlier, path = best = max(habits, key=lambda key: (bool(key[1]), habits[key]))
        same = f" with the same {path}" if path else ""
        yield Suggestion(
            "sequence",
            f"{earlier}-before-{tool}",
            tool,
            f"Call {earlier}{same} before {tool}.",
            {"after": [earlier]} | ({"same": [path]} if path else {}),
            f"{habits[best]:,} of {counted(calls, 'successful call')} of {tool} came after {earlier}{same}.",
        )

    def _cap(self, tool: str) -> Suggestion:
        spread = self._per_conversation[tool]
        limit, within = _usual(spread)
        return Suggestion(
            "sequence",
            f"{tool}-cap",
            tool,
            f"A conversation may have at most {counted(limit, 'call')} of {tool}.",
            {"at_most": limit},
            f"In {within} that used {tool}, it succeeded at most {counted(limit, 'time')}. "
            f"The most was {max(spread):,}.",
        )

    def _budget(self, tool: str, path: str) -> Suggestion:
        spread = self._sums[tool, path]
        limit, within = _usual(spread)
        return Suggestion(
            "budget",
            f"{tool}-{path}-budget",
            tool,
            f"In one conversation, the {path} of {tool} may add up to {limit:f}.",
            {"sum": path, "limit": limit},
            f"In {within} that used {tool}, its {path} added up to at most {limit:f}. "
            f"The most was {max(spread):f}.",
        )


def _names_a_sum(name: str) -> bool:
    words = words_of(name)
    return not _SUMS.isdisjoint(words) and _NOT_SUMS.isdisjoint(words)


def _names(call: LoggedCall) -> Iterator[tuple[str, str]]:
    """The arguments that may name what a call is about, each with its value."""
    for name, value in call.made.args.items():
        if type(value) in (str, int) and (text := arguments.identity(value)):
            yield paths.join("", name), text


def _usual(spread: Counter[N]) -> tuple[N, str]:
    """The least value that nearly all conversations keep to, and how many do, in words."""
    within, total = 0, spread.total()
    for value in sorted(spread):
        within += spread[value]
        if within >= _USUAL * total:
            break
    return value, f"{within:,} of the {counted(total, 'conversation')}"
