"""One conversation from its steps. Whatever they repeat of each other counts once."""

from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from tieout.transcripts import suspects
from tieout.transcripts.calls import KnownCall, KnownCalls
from tieout.transcripts.formats import batches
from tieout.transcripts.marks import digest
from tieout.transcripts.results import CallPlace, pair_results
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.types import Message, ToolCall, ToolResult, Transcript


def conversation(first: Step, rest: Iterable[Step]) -> Transcript:
    """The steps must come in the order of time."""
    thread = _Thread(first)
    thread.add(first)
    for step in rest:
        thread.add(step)
    return thread.transcript()


def whole(step: Step) -> Transcript:
    """The conversation of a step that stands alone."""
    calls = (call for message in step.inputs for call in message.calls)
    unread = tuple(suspects.unexplained(step.suspects, calls)) if step.suspects else ()
    return replace(step.about, messages=step.inputs, unread=unread)


class _Draft(msgspec.Struct):
    """A message whose calls and results may still be completed by later steps."""

    words: Message
    calls: list[KnownCall] = []
    results: list[KnownCall | ToolResult] = []

    def finished(self) -> Message:
        results = (each if isinstance(each, ToolResult) else each.result for each in self.results)
        return replace(
            self.words, calls=tuple(each.call for each in self.calls), results=tuple(filter(None, results))
        )


class _Thread:
    def __init__(self, first: Step) -> None:
        self._about, self._file = first.about, first.file
        if first.previous_id and first.inputs:
            lacking = f"a request that goes on from the response {first.previous_id[:60]!r}, but not that one"
            self._about = replace(first.about, unread=(*first.about.unread, lacking))
        self._drafts: list[_Draft] = []
        self._calls = KnownCalls()
        self._suspects: dict[str, suspects.Suspect] = {}
        #: For each role and text, the messages that hold it.
        self._said: dict[tuple[str, str], list[int]] = {}
        self._agents_turns: list[int] = []
        self._exchanges: dict[bytes, str | None] = {}
        self._now = 0
        self._awaited: str | None = None

    def add(self, step: Step) -> None:
        self._now = step.start
        self._awaited = batches.custom_id(step.response_id)
        line = step.line if step.file == self._file else self._about.line
        about = replace(step.about, id=step.about.id or step.thread or step.trace, line=line)
        self._about = _merged(self._about, about)
        self._suspects.update((repr((suspect.call, suspect.if_tool)), suspect) for suspect in step.suspects)
        if step.kind is StepKind.TOOL:
            self._add_run(*step.outputs)
        elif step.kind is not StepKind.OTHER and not self._is_repeated(step):
            self._add_history(step.inputs, is_whole=not step.previous_id)
            for message in step.outputs:
                self._add_answer(message, is_recap=step.kind is StepKind.RECAP)

    def transcript(self) -> Transcript:
        strays = suspects.unexplained(self._suspects.values(), self._calls.copies(), self._about.tools)
        unread = (*self._about.unread, *strays)
        if self._awaited is not None:
            unread += (f"the request {self._awaited[:60]!r} of a batch, but not its result",)
        return replace(self._about, messages=[draft.finished() for draft in self._drafts], unread=unread)

    def _is_repeated(self, step: Step) -> bool:
        """Whether the same exchange was recorded before, as when two tracers watch one request."""
        if not (step.inputs and step.outputs):
            return False
        gist = [
            (message.role, message.text, message.calls, [result.call_id for result in message.results])
            for message in (*step.inputs, *step.outputs)
            if message.role != "system"
        ]
        key = digest([gist, step.previous_id])
        if key in self._exchanges and len({self._exchanges[key], step.response_id} - {None}) < 2:
            return True
        self._exchanges[key] = step.response_id
        return False

    def _add_history(self, history: Sequence[Message], *, is_whole: bool) -> None:
        """Add what is new in a request. Its history may be whole, cut at the front, or left out."""
        calls = {(i, n): call for i, message in enumerate(history) for n, call in enumerate(message.calls)}
        copies = zip(calls, self._calls.in_history(list(calls.values())), strict=True)
        known = {place: copy for place, copy in copies if copy}
        old, end = self._repeated(history, known, is_whole=is_whole)
        answers = {(index, id(result)): place for place, (index, result) in pair_results(history).items()}
        for index, message in enumerate(history):
            if index in old:
                draft = _Draft(replace(message, text="", unread=()))
            else:
                is_task = end < 0 and self._is_task(message)
                draft = _Draft(replace(message, handed_over=True) if is_task else message)
            for number, call in enumerate(message.calls):
                if (index, number) not in known:
                    known[index, number] = self._make(draft, call, is_asked=True)
            for result in message.results:
                place = answers.get((index, id(result)))
                self._answer(draft, known[place] if place else self._calls.answered_by(result), result)
            self._keep(draft, even_if_blank=index > end and _is_blank(message))

    def _repeated(
        self, history: Sequence[Message], known: dict[CallPlace, KnownCall], *, is_whole: bool
    ) -> tuple[set[int], int]:
        """The messages whose words the thread has, and the last of the agent's that it has."""
        counts: Counter[tuple[str, str]] = Counter()
        old: set[int] = set()
        anchors = {index: copy.message for (index, _), copy in known.items()}
        for index, message in enumerate(history):
            key = _words(message)
            counts[key] += 1
            if len(places := self._said.get(key, [])) >= (1 if message.role == "system" else counts[key]):
                old.add(index)
                if message.role == "assistant":
                    anchors.setdefault(index, places[-1])
        end = max(anchors, default=-1)
        # After that point the same words may be new ones: a customer may well say "yes" twice.
        for index in range(end + 1, len(history)):
            message = history[index]
            if (
                index in old
                and message.role == "user"
                and not self._is_resent(message, anchors.get(end), is_whole)
            ):
                old.remove(index)
        return old, end

    def _is_resent(self, message: Message, anchor: int | None, is_whole: bool) -> bool:
        """`anchor` is where the thread has the agent's message that these words follow in the request."""
        places, turns = self._said[_words(message)], self._agents_turns
        if anchor is not None:
            return places[-1] > anchor
        if self._drafts[places[-1]].words.handed_over and not (message.handed_over or self._is_task(message)):
            return False
        return not turns or places[-1] > turns[-1] or (is_whole and places[0] < turns[0])

    def _is_task(self, message: Message) -> bool:
        """Whether a user's message is what the agent has just passed to a tool, which is an agent too."""
        return message.role == "user" and bool(message.text) and self._calls.was_just_given(message.text)

    def _add_answer(self, message: Message, *, is_recap: bool) -> None:
        draft = _Draft(message)
        for call in message.calls:
            known = self._calls.in_answer(call, self._now, is_recap=is_recap)
            if known is None or known in draft.calls:
                self._make(draft, call, is_asked=True)
        for result in message.results:
            self._answer(draft, self._calls.answered_by(result), result)
        self._keep(draft, even_if_blank=_is_blank(message))

    def _add_run(self, call: Message, result: Message | None = None) -> None:
        draft = _Draft(call)
        known = self._calls.carried_out(call.calls[0], self._now) or self._make(
            draft, call.calls[0], is_asked=False
        )
        known.has_run = True
        self._keep(draft)
        if result:
            draft = _Draft(result)
            self._answer(draft, known, result.results[0], is_sent=False)
            self._keep(draft)

    def _make(self, draft: _Draft, call: ToolCall, *, is_asked: bool) -> KnownCall:
        draft.calls.append(self._calls.add(call, len(self._drafts), self._now, is_asked=is_asked))
        return draft.calls[-1]

    def _answer(
        self, draft: _Draft, known: KnownCall | None, result: ToolResult, *, is_sent: bool = True
    ) -> None:
        if known is None:
            if (key := ("result", f"{result.call_id} {result.name}")) not in self._said:  # Report it once.
                self._said[key] = []
                draft.results.append(result)
            return
        if known.result is None:
            draft.results.append(known)
        known.answer(result, self._now, is_sent=is_sent)

    def _keep(self, draft: _Draft, *, even_if_blank: bool = False) -> None:
        words, index = draft.words, len(self._drafts)
        if words.text or words.unread:
            self._said.setdefault(_words(words), []).append(index)
        elif not (draft.calls or draft.results or even_if_blank):
            return
        if words.role == "assistant" and words.text:
            self._agents_turns.append(index)
        self._drafts.append(draft)


def _merged(old: Transcript, new: Transcript) -> Transcript:
    prompts = [old.instructions, "" if new.instructions in old.instructions else new.instructions]
    return replace(
        old,
        line=min(old.line, new.line),
        id=old.id or new.id,
        instructions="\n".join(filter(None, prompts)),
        time=old.time or new.time,
        agent=old.agent or new.agent,
        context=new.context | old.context,
        tools=old.tools | {name: text for name, text in new.tools.items() if text or name not in old.tools},
        unread=tuple(dict.fromkeys(old.unread + new.unread)),
    )


def _words(message: Message) -> tuple[str, str]:
    return message.role, "\n".join((message.text.strip(), *message.unread))


def _is_blank(message: Message) -> bool:
    """Such as the model's reasoning, which is kept only so that the later messages keep their indexes."""
    return not (message.text or message.calls or message.results or message.unread)
