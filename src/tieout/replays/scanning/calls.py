"""The calls of a logged conversation, each with its result and with what its tool is taken to do."""

from collections.abc import Iterator

import msgspec

from tieout.gate.replies.records import tells_of_failure
from tieout.gate.replies.tools import ToolEffect, ToolNature, read_tool
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import ToolCall
from tieout.transcripts.results import CallOutcome, CallPlace, outcome_of, pair_results


class LoggedCall(msgspec.Struct, frozen=True):
    """One call in a log."""

    place: CallPlace
    made: ToolCall
    nature: ToolNature
    outcome: CallOutcome
    result: str

    @property
    def tool(self) -> str:
        """The name of its tool."""
        return self.made.name

    @property
    def succeeded(self) -> bool:
        """Whether it is known to have taken effect."""
        return self.outcome is CallOutcome.SUCCEEDED


def logged_calls(transcript: Transcript, error_prefix: str | tuple[str, ...]) -> Iterator[LoggedCall]:
    """In the order made."""
    answers = pair_results(transcript.messages)
    for index, message in enumerate(transcript.messages):
        for number, call in enumerate(message.calls) if message.calls else ():
            result = answers[index, number][1] if (index, number) in answers else None
            nature = read_tool(call.name, transcript.tools.get(call.name, ""))
            outcome, content = outcome_of(result, error_prefix), result.content if result else ""
            # With {"status": "declined"}, a look-up has found a record, and a payment has failed.
            acts = outcome is CallOutcome.SUCCEEDED and nature.effect is not ToolEffect.READS
            if acts and tells_of_failure(content, nature):
                outcome = CallOutcome.FAILED
            yield LoggedCall((index, number), call, nature, outcome, content)
