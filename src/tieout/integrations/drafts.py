"""One reply's way through the gate, as every adapter takes it: check, ask again, and in the end give up."""

from collections.abc import Iterable
from dataclasses import dataclass

from tieout.errors import InputError, TieoutError
from tieout.gate.conversation import Conversation
from tieout.gate.decision import Blocked, Decision, RuleSummary
from tieout.gate.replies.checks import REPLY_CHECKS
from tieout.integrations.clearance import log
from tieout.transcripts.messages import GATE_NOTE
from tieout.transcripts.replies import as_prose

DEFAULT_TRIES = 3

_REPLY_RULES = frozenset({"replies", *REPLY_CHECKS})
_CORRECTION = (
    "This is an automatic check, not the user. Your last message was not shown to the user, and no "
    "call in it was made. {reason} Answer again, and state only what the tools' results support. If "
    "something has not been done, do it or say so. Do not mention this check."
)


def checks_replies(rules: Iterable[RuleSummary]) -> bool:
    """Whether these are the rules of a policy that has `[replies]`."""
    return any(rule.id in _REPLY_RULES for rule in rules)


@dataclass(frozen=True)
class ReplyOptions:
    """What an adapter's arguments `reply_tries`, `fallback` and `hold_text` say."""

    tries: int = DEFAULT_TRIES
    fallback: str | None = None
    hold_text: bool = True

    def __post_init__(self) -> None:
        if type(self.tries) is not int or self.tries < 1:
            raise InputError(f"reply_tries: expected a whole number of at least 1, not {self.tries!r}")
        if self.fallback is not None and not (isinstance(self.fallback, str) and self.fallback.strip()):
            raise InputError("fallback: expected the text to show in place of a withheld reply")


class ReplyBlocked(Blocked):
    """Its message names the rules but quotes no words, because a program may show it to the customer."""

    def __str__(self) -> str:
        rules = dict.fromkeys(finding.rule for finding in self.decision.findings if not finding.shadow)
        return f"The model's reply was withheld, because it did not pass these rules: {', '.join(rules)}."


@dataclass(frozen=True)
class Correction:
    """Two messages for the model's next try. They enter no history, so they can vouch for nothing."""

    draft: str
    reason: str


@dataclass(frozen=True)
class Fallback:
    """The text to give the caller in place of the model's."""

    text: str


class Drafts:
    """The model's tries at one message. `structured` says that plain text cannot stand in for it."""

    def __init__(self, conversation: Conversation, options: ReplyOptions, *, structured: bool) -> None:
        self._conversation, self._left = conversation, options.tries
        self._fallback = None if structured else options.fallback

    def review(
        self, texts: Iterable[str], history: Iterable[object], *, last: bool = False
    ) -> Correction | Fallback | None:
        """None if the texts of a message may be shown. With no try left and no fallback, this raises.

        `history` ends before the message. `last` says that the model cannot be asked again.
        """
        said = [text for text in texts if text.strip()]
        if not said:
            return None
        try:
            decision = self._conversation.check(
                {"reply": "\n\n".join(map(as_prose, said)), "history": history}
            )
        except TieoutError as error:
            log.error("a reply was not checked, so it is withheld: %s", error)
            return self._give_up(error)
        return None if decision.allowed else self._object("\n\n".join(said), decision, last=last)

    def _object(self, text: str, decision: Decision, *, last: bool) -> Correction | Fallback:
        self._left -= 1
        log.info("a reply was withheld: %s", decision.reason)
        if last or self._left < 1:
            return self._give_up(ReplyBlocked(decision))
        return Correction(text, GATE_NOTE + _CORRECTION.format(reason=decision.reason))

    def _give_up(self, error: TieoutError) -> Fallback:
        if self._fallback is None:
            raise error
        return Fallback(self._fallback)
