"""Advice: the ids and amounts that an agent used, each with where it came from, if from anywhere.

Only what came before counts. The agent cannot vouch for itself, whether through a calculator, an error that
echoes its arguments, or a customer who repeats its words.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from msgspec.structs import asdict

from tieout.gate import arguments
from tieout.gate.decision import Span
from tieout.gate.dialogue.payments import MONEY_KEY
from tieout.prose.identifiers import TOKEN, is_example, is_identifier
from tieout.prose.mentions import Mention, read_mentions
from tieout.prose.reader import LONGEST_MESSAGE, Prose, read
from tieout.prose.roles import AmountRole
from tieout.prose.units import counts_in
from tieout.replays.arithmetic import working_for
from tieout.replays.result import Origin, Value, place_in
from tieout.scoring import matching, paths
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message, ToolCall
from tieout.transcripts.results import CallOutcome, outcome_of, pair_results
from tieout.values.amounts import find_amounts, find_numbers

_SUM = re.compile(r"[\d\s().,]+(?:[-+*/][\d\s().,]*)+")
_CENT = Decimal("0.01")
#: How many amounts on each side of one may be the terms that it was worked out from.
_REACH = 64


def trace_values(transcript: Transcript, error_prefix: str | tuple[str, ...]) -> Iterator[Value]:
    """Each id and amount at its first use by the agent. One that nothing supports has no origin."""
    tracer = _Tracer(transcript)
    tracer.learn(transcript.instructions, Origin("instructions"))
    results: dict[int, list[tuple[ToolCall, str, bool]]] = {}
    for (index, number), (at, result) in pair_results(transcript.messages).items():
        call = transcript.messages[index].calls[number]
        results.setdefault(at, []).append(
            (call, result.content, outcome_of(result, error_prefix) is not CallOutcome.SUCCEEDED)
        )
    for index, message in enumerate(transcript.messages):
        if message.role == "assistant":
            yield from tracer.trace(index, message)
        elif not message.handed_over:
            tracer.learn(
                message.text, Origin("instructions" if message.role == "system" else "customer", index)
            )
        for call, content, failed in results.get(index, ()):
            if not _is_calculation(call, content):
                tracer.learn(content, Origin("tool result", index), echoes=str(call.args) if failed else "")


def _is_calculation(call: ToolCall, content: str) -> bool:
    texts = (text for _, text in arguments.strings(call.args, "args"))
    return matching.number(content[:100]) is not None and any(_SUM.fullmatch(text[:300]) for text in texts)


class _Tracer:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        #: None for a value that the agent brought in: nothing that comes later can support it.
        self._origins: dict[str | Decimal, Origin | None] = {}
        self._used: set[str | Decimal] = set()
        self._shown: list[Decimal] = []

    def learn(self, text: str, origin: Origin, echoes: str = "") -> None:
        for key in _keys(text) - _keys(echoes):
            # A tool may yet confirm what the agent guessed, and later sums may then build on it.
            if key not in self._origins or (self._origins[key] is None and origin.kind == "tool result"):
                self._origins[key] = origin

    def trace(self, index: int, message: Message) -> Iterator[Value]:
        if len(message.text) <= LONGEST_MESSAGE:
            yield from self._amounts(index, read(message.text))
            yield from self._ids(index, read(message.text))
        for call in message.calls:
            for path, leaf in _leaves(call.args, "args"):
                yield from self._argument(index, path, leaf)

    def _ids(self, index: int, prose: Prose) -> Iterator[Value]:
        for found in prose.ids:
            if not is_example(prose.text, found.start):
                yield from self._use(index, "id", found.name.lower(), _span(prose, found.start, found.end))

    def _argument(self, index: int, path: str, leaf: object) -> Iterator[Value]:
        span = Span(path, 0, len(str(leaf)), str(leaf))
        if MONEY_KEY.search(path) and (amount := matching.number(leaf)) and abs(amount) < 10**15:
            yield from self._use(index, "amount", _cents(abs(amount)), span)
        elif isinstance(leaf, str) and TOKEN.fullmatch(bare := leaf.lstrip("#")) and is_identifier(bare):
            yield from self._use(index, "id", bare.lower(), span)

    def _amounts(self, index: int, prose: Prose) -> Iterator[Value]:
        stated = [
            each for each in read_mentions(prose.text) if each.value and each.role is not AmountRole.LIMIT
        ]
        values, counts = [_cents(mention.value) for mention in stated], counts_in(prose)
        for _ in range(2):  # A total may stand above its parts.
            for at, mention in enumerate(stated):
                if values[at] not in self._origins and (
                    working := self._working(mention, values, at, counts)
                ):
                    self._origins[values[at]] = Origin("arithmetic", index, working)
        self._shown = values[-_REACH:] or self._shown
        for mention, value in zip(stated, values, strict=True):
            yield from self._use(
                index, "amount", value, _span(prose, mention.amount.start, mention.amount.end)
            )

    def _working(self, mention: Mention, values: list[Decimal], at: int, counts: list[int]) -> str | None:
        before, after = (
            [other for other in side if self._origins.get(other)]
            for side in (self._shown + values[max(0, at - _REACH) : at], values[at + 1 : at + _REACH])
        )
        working = working_for(values[at], before, after, counts)
        exact = self._rounded_from(values[at]) if mention.is_rough and not working else None
        return f"{exact} rounded" if exact else working

    def _rounded_from(self, value: Decimal) -> Decimal | None:
        known = (key for key, origin in self._origins.items() if origin and isinstance(key, Decimal))
        return next((key for key in known if abs(key - value) < 1), None)

    def _use(
        self, index: int, kind: Literal["id", "amount"], key: str | Decimal, span: Span
    ) -> Iterator[Value]:
        if key not in self._used:
            self._used.add(key)
            origin = self._origins.setdefault(key, None)
            yield Value(**asdict(place_in(self._transcript, index)), kind=kind, span=span, origin=origin)


def _span(prose: Prose, start: int, end: int) -> Span:
    return Span("text", start, end, prose.text[start:end])


def _keys(text: str) -> set[str | Decimal]:
    """An id supports its parts too: `card_4421486` is the source of `4421486`."""
    tokens = set(TOKEN.findall(text.lower().replace("\\n", " ")))
    parts = {part for token in tokens for part in re.split(r"[_-]", token)}
    amounts = (amount.value for amount in find_amounts(text))
    return {*tokens, *parts, *map(_cents, (*find_numbers(text), *amounts))}


def _cents(amount: Decimal) -> Decimal:
    return amount.quantize(_CENT) if amount < 10**20 else amount


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, path + paths.key_suffix(key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, value
