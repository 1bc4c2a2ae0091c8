"""The digests by which a step finds the one that it goes on from, where no id of a conversation says so."""

import hashlib
from collections.abc import Iterator

from tieout.documents import json_text
from tieout.transcripts.formats import batches
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.types import Message, ToolCall

#: An id as long as this was made at random. Shorter ones, such as `call_0`, are used again and again.
UNIQUE_ID = 12
_MOST_TRIED = 32


def digest(value: object) -> bytes:
    """A short digest of a value. It is never stored, so it may change between releases."""
    return hashlib.blake2b(json_text.dumps(value, sort_keys=True), digest_size=16).digest()


def signature(call: ToolCall) -> bytes:
    """What stays the same in every copy of a call, even one that has lost or changed its id."""
    return digest([call.name, call.args, call.garbled, call.args_missing])


def response_mark(response_id: str) -> bytes:
    """The mark that a response leaves for a request that names it as the previous one."""
    return digest(["response", response_id])


class Marks:
    """A step leaves a mark of its whole history, with and without ids, and one of each call that it makes."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._exact, self._loose = hashlib.blake2b(b"exact", digest_size=16), hashlib.blake2b(digest_size=16)
        self._prefixes: list[tuple[bytes, bytes, bool]] = []
        self._has_calls, self._asked = False, ""
        self._last_call: bytes | None = None
        self._message_ids = [each for each in step.message_ids if len(each) >= UNIQUE_ID]
        # The requests of a batch are sent at once, so none goes on from another, however alike they are.
        self._stands_alone = batches.custom_id(step.response_id) is not None
        for message in () if self._stands_alone else step.inputs:
            if self._add(message) or (message.results and self._prefixes):
                self._prefixes.append((self._exact.digest(), self._loose.digest(), self._has_calls))

    def sought(self, *, is_alone: bool) -> Iterator[tuple[bytes, bool]]:
        """A predecessor's marks, the surest first, each with whether another step may have followed it too.

        A history that holds a call is particular enough for that: the other step was a retry. A short id of a
        call is trusted only for a step that `is_alone`, with no earlier one in its trace.
        """
        step = self._step
        if self._stands_alone and not step.previous_id:
            return
        if step.previous_id:
            yield response_mark(step.previous_id), True
            return
        for message_id in self._message_ids[: -_MOST_TRIED - 1 : -1]:
            yield digest(["message", message_id]), False
        # States keep the ids of their calls, so one with the same words and other ids is of another run.
        is_loose = not self._message_ids
        shorter = self._prefixes if step.outputs else self._prefixes[:-1]
        for exact, loose, has_calls in shorter[: -_MOST_TRIED - 1 : -1]:
            yield exact, has_calls
            if has_calls and is_loose:
                yield loose, False
        if self._last_call:  # The history was cut at the front.
            yield self._last_call, True
        call_id = _id_taken_up(step)
        if len(call_id) >= (1 if is_alone and not self._has_calls else UNIQUE_ID):
            yield self._of_call(call_id), True

    def left(self) -> list[bytes]:
        """Ask for this once, after `sought`."""
        step = self._step
        if step.kind is not StepKind.REQUEST:
            return []
        marks = [response_mark(step.response_id)] if step.response_id else []
        marks += [digest(["message", each]) for each in self._message_ids[-1:]]
        for message in step.outputs:
            self._add(message)
            for call in message.calls:
                marks += [self._of_call(call.id), self._in_context(call)] if call.id else []
        is_known_whole = self._prefixes and not step.previous_id
        return [*marks, self._exact.digest(), self._loose.digest()] if is_known_whole else marks

    def _add(self, message: Message) -> bool:
        """Instructions get rewritten and messages regrouped, so neither counts. Old results sometimes do."""
        if message.role == "system":
            return False
        if words := message.text.strip():
            said = digest([message.role, words])
            self._exact.update(said)
            self._loose.update(said)
            self._asked = words if message.role == "user" else self._asked
        for call in message.calls:
            made = signature(call)
            self._exact.update(made + digest(call.id))
            self._loose.update(made)
            self._has_calls, self._last_call = True, self._in_context(call) if call.id else None
        for result in message.results:
            self._exact.update(digest(result.content))
        return bool(words or message.calls)

    def _of_call(self, call_id: str) -> bytes:
        return digest(["call", call_id, self._scope(call_id)])

    def _in_context(self, call: ToolCall) -> bytes:
        return digest([call.id, call.name, call.args, self._asked, self._scope(call.id)])

    def _scope(self, call_id: str) -> int | None:
        """A short id is too common to join requests of different files."""
        return self._step.file if len(call_id) < UNIQUE_ID else None


def _id_taken_up(step: Step) -> str:
    """The id of an earlier call that a step repeats, carries out or answers."""
    if step.kind is StepKind.TOOL:
        return step.outputs[0].calls[0].id
    if step.kind is StepKind.OTHER:
        return next((suspect.call.id for suspect in step.suspects if suspect.call.id), "")
    ids = [call.id for message in step.inputs for call in message.calls]
    ids = ids or [result.call_id for message in step.inputs for result in message.results]
    return ids[-1] if ids else ""
