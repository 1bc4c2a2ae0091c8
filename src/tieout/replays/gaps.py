"""Signs that a log may hold calls which the gate was not shown. With any of them, a replay does not pass."""

from collections.abc import Iterator

from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.policy import Policy
from tieout.replays.result import LocatedFinding, Place, locate, place_in
from tieout.transcripts.results import Answers
from tieout.transcripts.types import Transcript


def gap(rule: str, reason: str, source: str = "replay") -> Finding:
    """The finding for something that a log does not show well enough to be checked."""
    return Finding(Layer.POLICY, rule, GateVerdict.REVIEW, reason, source, unchecked=True)


def unseen_calls(transcript: Transcript, answers: Answers) -> Iterator[LocatedFinding]:
    """What no reader knew in one conversation, and its results that answer no call."""
    answering = {(index, id(result)) for index, result in answers.values()}
    for what in transcript.unread:
        yield _unread(place_in(transcript, 0), what)
    for index, message in enumerate(transcript.messages):
        for what in message.unread:
            yield _unread(place_in(transcript, index), what)
        for result in message.results:
            if (index, id(result)) not in answering:
                reason = "The log holds a tool's result, but not the call that it answers."
                yield locate(
                    gap("result-without-call", reason), place_in(transcript, index), result.name or None
                )


def no_calls(policy: Policy, first: Place) -> list[LocatedFinding]:
    """For logs without a single call. If the policy has rules about tools, those were never tried."""
    reason = "The policy has rules about tools, and the logs hold no tool call at all."
    return [locate(gap("no-calls", reason), first)] if _is_about_tools(policy) else []


def _is_about_tools(policy: Policy) -> bool:
    if (
        policy.contents.schemas
        or policy.fact_kinds
        or not all(kind.judges_words for kind in policy.rule_kinds)
    ):
        return True
    read = {
        path.partition(".")[0] for rule in (policy.rego.rules if policy.rego else ()) for path in rule.reads
    }
    return any(rule.tools for _, rule in policy.listed()) or any(
        "tool" in key or key == "args" for key in read
    )


def _unread(place: Place, what: str) -> LocatedFinding:
    return locate(gap("unread", f"The log holds {what}, so a call may have gone unchecked."), place)
