"""The gate's routes, and what each takes and gives."""

from typing import Annotated, Any

import msgspec

from tieout.client.wire import Endpoint, Input
from tieout.documents import files
from tieout.gate.decision import Decision, RuleSummary
from tieout.transcripts.messages import Message
from tieout.views.limits import LimitUse

_Id = Annotated[str, msgspec.Meta(max_length=1024)]


class WhichConversation(Input, frozen=True):
    """An agent's token settles `agent`, `context` and `trusted`, and usually `id` too.

    `unnamed` says that the client made `id` up, for a conversation that nobody else takes part in.
    """

    id: _Id | None = None
    unnamed: bool = False
    agent: str | None = None
    context: dict[str, Any] = msgspec.field(default_factory=dict)
    trusted: bool = True
    observe: bool = False


class ReadMessage(Input, frozen=True, tag="tieout"):
    """A message that the client has already read, which may stand wherever a chat message does."""

    message: Message


class Check(Input, frozen=True):
    """The same `idempotency_key` and action again, within 15 minutes, get the first decision."""

    action: dict[str, Any]
    conversation: WhichConversation | None = None
    call_id: _Id | None = None
    idempotency_key: _Id | None = None


class AllMessages(Input, frozen=True):
    """Chat messages in any format that the gate reads."""

    messages: list[Any]
    conversation: WhichConversation = WhichConversation()


class NewMessages(AllMessages, frozen=True):
    """Chat messages that are new since the last ones. A repeat of an `idempotency_key` adds nothing."""

    idempotency_key: _Id | None = None


class Outcome(Input, frozen=True):
    """How the call with a decision's `ticket` ended."""

    ticket: int | None
    result: Any = None
    failed: bool = False
    conversation: WhichConversation = WhichConversation()


class Rules(msgspec.Struct, frozen=True):
    """The rules of a policy."""

    rules: list[RuleSummary]


class WhichLimits(Input, frozen=True):
    """Each rule shows its `top` fullest counts. With an `agent`, the counts of other agents are left out."""

    agent: str | None = None
    top: int = 50


class Limits(msgspec.Struct, frozen=True):
    """How much is used of each limit that conversations share."""

    limits: list[LimitUse]


class Done(msgspec.Struct, frozen=True):
    """The answer to a request that has nothing to give back."""


RULES = Endpoint("GET", "/v1/gates/{policy}", Input, Rules)
LIMITS = Endpoint("GET", "/v1/gates/{policy}/limits", WhichLimits, Limits)
CHECK = Endpoint("POST", "/v1/gates/{policy}/check", Check, Decision, files.MAX_BYTES)
ADD = Endpoint("POST", "/v1/gates/{policy}/add", NewMessages, Done, files.MAX_BYTES)
SYNC = Endpoint("POST", "/v1/gates/{policy}/sync", AllMessages, Done, files.MAX_BYTES)
RECORD = Endpoint("POST", "/v1/gates/{policy}/record", Outcome, Done, files.MAX_BYTES)
