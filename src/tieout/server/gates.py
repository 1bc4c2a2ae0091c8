"""The gate's routes, and the conversation that a token may act in."""

from collections.abc import Mapping
from typing import Any, cast

from tieout.client import gate_wire as wire
from tieout.client.wire import Input
from tieout.documents import shapes
from tieout.errors import InputError, NotFoundError, NotPermittedError
from tieout.evidence.kinds.token import Token
from tieout.gate.decision import Decision
from tieout.server import withholding
from tieout.server.routing import ADMIN, AGENT, READERS, ApiCall, Operations
from tieout.workspace.gate.recorded import RecordedGate, StoredConversation

OPERATIONS = Operations()
route = OPERATIONS.route


def _asks_no_source(gates: Mapping[str, RecordedGate], name: str) -> bool:
    gate = gates.get(name)
    return gate is not None and not any(kind.source for kind in gate._evaluator.policy.fact_kinds.values())


@route(wire.RULES, AGENT, *READERS)
def gate_rules(call: ApiCall, _: Input) -> wire.Rules:
    """List the rules of a policy that tieout.toml names under [policies]."""
    return wire.Rules(_gate(call).rules)


@route(wire.LIMITS, *READERS)
def gate_limits(call: ApiCall, which: wire.WhichLimits) -> wire.Limits:
    """Show how much is used of each limit that the policy's conversations share."""
    return wire.Limits(_gate(call).limits(call.target, which.agent, which.top))


@route(wire.CHECK, AGENT, ADMIN, is_quick=_asks_no_source)
def gate_check(call: ApiCall, given: wire.Check) -> Decision:
    """Decide on an action: allow, review or deny.

    An action is {"agent", "tool", "args", "text", "context", "now", "history"}. For words that the
    customer is about to see, "reply" takes the place of "tool", "args" and "text". An agent may give
    neither `context` nor `now`, and always acts in a conversation.
    """
    gate, action, key = _gate(call), given.action, given.idempotency_key
    if isinstance(history := action.get("history"), list):
        action = action | {"history": _messages(history)}
    if given.conversation is None and not call.agent:
        decision = gate.check(action, key=key)
    else:
        conversation = _conversation(call, given.conversation or wire.WhichConversation())
        decision = conversation.check(action, call_id=given.call_id, key=key)
    call.note.outcomes.append(("decision", decision.verdict, decision.entry))
    policy = gate._evaluator.policy
    call.note.findings += {
        (call.target, withholding.public_rule(each, policy), each.verdict, each.shadow, each.unchecked)
        for each in decision.findings
    }
    return withholding.decision(decision, policy) if call.agent else decision


@route(wire.ADD, AGENT, ADMIN, is_quick=_asks_no_source)
def gate_add(call: ApiCall, given: wire.NewMessages) -> wire.Done:
    """Tell a conversation of the chat messages that are new."""
    _conversation(call, given.conversation).add(_messages(given.messages), key=given.idempotency_key)
    return wire.Done()


@route(wire.SYNC, AGENT, ADMIN, is_quick=_asks_no_source)
def gate_sync(call: ApiCall, given: wire.AllMessages) -> wire.Done:
    """Tell a conversation of all chat messages so far. Those that it has seen are passed over."""
    _conversation(call, given.conversation).sync(_messages(given.messages))
    return wire.Done()


@route(wire.RECORD, AGENT, ADMIN, is_quick=_asks_no_source)
def gate_record(call: ApiCall, given: wire.Outcome) -> wire.Done:
    """Say how an allowed call ended. Only the first word on it counts."""
    _conversation(call, given.conversation).record(given.ticket, given.result, failed=given.failed)
    return wire.Done()


def _gate(call: ApiCall) -> RecordedGate:
    if call.target not in call.gates:
        advice = shapes.suggestion(call.target, call.gates)
        raise NotFoundError(f"{call.target!r:.80} is no name under the server's [policies]; {advice}")
    return call.gates[call.target]


def _conversation(call: ApiCall, asked: wire.WhichConversation) -> StoredConversation:
    gate = _gate(call)
    which = _as_agent(call.token, asked) if call.agent else asked
    if which.id is None:
        raise InputError("body: conversation: 'id' is required")
    opened = gate.conversation(
        which.id, agent=which.agent, context=which.context, trusted=which.trusted, observe=which.observe
    )
    stored = cast(StoredConversation, opened)
    if which.unnamed:
        stored._id = None  # The id only finds its state. Approvals and the ledger must not know of it.
    return stored


def _as_agent(token: Token, asked: wire.WhichConversation) -> wire.WhichConversation:
    if asked.agent not in (None, token.name):
        raise NotPermittedError(f"conversation: agent: only {token.name!r} may act here")
    if asked.context or asked.observe:
        raise NotPermittedError(
            "conversation: an agent may give neither 'context' nor 'observe'; its context is set by "
            "`tieout token add --context`"
        )
    fixed: dict[str, Any] = {"agent": token.name, "context": token.context, "trusted": False}
    if token.conversation is None and asked.id is not None:
        return wire.WhichConversation(asked.id, asked.unnamed, **fixed)
    if not asked.unnamed and asked.id not in (None, token.conversation):
        raise NotPermittedError(
            f"conversation: this token keeps to the conversation {token.conversation}, as another would have "
            "fresh caps; leave the id out, or use a token made with --any-conversation"
        )
    return wire.WhichConversation(token.conversation or token.id, **fixed)


def _messages(items: list[Any]) -> list[object]:
    return [
        shapes.convert(item, wire.ReadMessage, f"messages[{index}]").message
        if isinstance(item, dict) and item.get("type") == "tieout"
        else item
        for index, item in enumerate(items)
    ]
