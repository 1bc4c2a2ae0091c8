"""Advice: the ids and amounts that an agent used, each with where it came from, if from anywhere.

Only what came before counts. The agent cannot vouch for itself, whether through a calculator, an error that
echoes its arguments, or a customer who repeats its words.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal

from tieout.gate import arguments
from tieout.gate.decision import Span
from tieout.gate.dialogue.cues import AmountRole
from tieout.gate.dialogue.mentions import Mention, read_mentions
from tieout.replays.arithmetic import working_for
from tieout.replays.result import Origin, Value
from tieout.scoring import matching, paths
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message, ToolCall
from tieout.transcripts.results import CallOutcome, outcome_of, pair_results
from tieout.values import numbers

_TOKEN = re.compile(r"[A-Za-z0-9]+(?:[_.@+-][A-Za-z0-9]+)*")
_NUMBER = re.compile(
    rf"(?<![A-Za-z\d_.:])(?<!\d-)(?:{numbers.in_threes(',')}|\d{{1,15}})(?:\.\d{{1,20}})?(?![\w:]|-\d)"
)
_ID = re.compile(r"\d{6,}|[^@]+@.+\..+|(?=.*\d)(?=.*[A-Z_])(?![A-Z][a-z]+-)[\w-]{5,}|[a-z]+-?\d{4,}")
_MEASURE = re.compile(r"\d[\d.:-]*(?:T[\d.-]+Z?|-?[A-Za-z]{1,3}|-[A-Za-z-]+)|[A-Z]{3}\d+\.\d+")
_EXAMPLE = re.compile(
    r"\b(?:e\.g|example|for instance|such as|format|like)\b[^.\n]*(?:\.,? ?)?[^.\n]{0,30}$", re.I
)
_SUM = re.compile(r"[\d\s().,]+(?:[-+*/][\d\s().,]*)+")
_MONEY_KEY = re.compile(r"(?:amount|price|cost|fee|total|refund)s?\]*$", re.IGNORECASE)
_CENT = Decimal("0.01")


def trace_values(transcript: Transcript, error_prefix: str | tuple[str, ...]) -> Iterator[Value]:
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
        mentions = read_mentions(message.text)
        yield from self._amounts(index, message.text, mentions)
        for found in _TOKEN.finditer(message.text):
            is_amount = any(m.amount.start <= found.start() < m.amount.end for m in mentions)
            if _is_id(found[0]) and not is_amount and not _is_example(message.text, found.start()):
                yield from self._use(index, "id", found[0].lower(), Span("text", *found.span(), found[0]))
        for call in message.calls:
            for path, leaf in _leaves(call.args, "args"):
                span = Span(path, 0, len(str(leaf)), str(leaf))
                if _MONEY_KEY.search(path) and (amount := matching.number(leaf)) and abs(amount) < 10**15:
                    yield from self._use(index, "amount", _cents(abs(amount)), span)
                elif isinstance(leaf, str) and _TOKEN.fullmatch(bare := leaf.lstrip("#")) and _is_id(bare):
                    yield from self._use(index, "id", bare.lower(), span)

    def _amounts(self, index: int, text: str, mentions: list[Mention]) -> Iterator[Value]:
        stated = [m for m in mentions if m.value and m.kind is not AmountRole.LIMIT]
        values = [_cents(m.value) for m in stated]
        for _ in range(2):  # A total may stand above its parts.
            for at, (mention, value) in enumerate(zip(stated, values, strict=True)):
                if value in self._origins:
                    continue
                before, after = (
                    [other for other in side if self._origins.get(other)]
                    for side in (self._shown + values[:at], values[at + 1 :])
                )
                if working := working_for(value, before, after, text):
                    self._origins[value] = Origin("arithmetic", index, working)
                elif mention.is_rough and (exact := self._rounded_from(value)):
                    self._origins[value] = Origin("arithmetic", index, f"{exact} rounded")
        self._shown = values or self._shown
        for mention, value in zip(stated, values, strict=True):
            start, end = mention.amount.start, mention.amount.end
            yield from self._use(index, "amount", value, Span("text", start, end, text[start:end]))

    def _rounded_from(self, value: Decimal) -> Decimal | None:
        known = (key for key, origin in self._origins.items() if origin and isinstance(key, Decimal))
        return next((key for key in known if abs(key - value) < 1), None)

    def _use(
        self, index: int, kind: Literal["id", "amount"], key: str | Decimal, span: Span
    ) -> Iterator[Value]:
        if key not in self._used:
            self._used.add(key)
            origin = self._origins.setdefault(key, None)
            yield Value(self._transcript.file, self._transcript.index, index, kind, span, origin)


def _keys(text: str) -> set[str | Decimal]:
    """An id supports its parts too: `card_4421486` is the source of `4421486`."""
    tokens = set(_TOKEN.findall(text.lower().replace("\\n", " ")))
    parts = {part for token in tokens for part in re.split(r"[_-]", token)}
    return {
        *tokens,
        *parts,
        *(_cents(Decimal(numbers.bare(number, "point"))) for number in _NUMBER.findall(text)),
    }


def _cents(amount: Decimal) -> Decimal:
    return amount.quantize(_CENT) if amount < 10**20 else amount


def _is_id(token: str) -> bool:
    return 5 <= len(token) <= 100 and bool(_ID.fullmatch(token)) and not _MEASURE.fullmatch(token)


def _is_example(text: str, start: int) -> bool:
    return bool(_EXAMPLE.search(text[max(0, start - 50) : start]))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, path + paths.key_suffix(key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, value
