"""A policy's decision becomes the workspace's: the agent's standing, the reviewers' word, a ledger entry."""

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.documents.digests import digest_of
from tieout.evidence.kinds.gate import GATE, GateEntry, HeldRequest, Repeat, Standing, denial_fault
from tieout.gate.action import Action
from tieout.gate.case import Inputs
from tieout.gate.decision import Decision, Finding, GateVerdict, Layer
from tieout.gate.layers import RULES_VERSION
from tieout.gate.policy import Policy
from tieout.store import holds, requests
from tieout.views.requests import RequestKind, RequestStatus
from tieout.workspace import offenders
from tieout.workspace.gate.approvals import age_of_ruling
from tieout.workspace.gate.repeats import without_repeats
from tieout.workspace.gate.standing import overrule
from tieout.workspace.ledger.recording import Recording

_STRICTEST_FIRST = [RequestStatus.REJECTED, RequestStatus.APPROVED, RequestStatus.PENDING]


def record_decision(
    recording: Recording,
    policy: Policy,
    decision: Decision,
    inputs: Inputs,
    conversation: str | None,
    *,
    stored_as: str,
    may_hold: bool = True,
) -> Decision:
    """`conversation` is the id that the entry shows, and `stored_as` is the key of its rows."""
    action = inputs.action
    assert action.agent is not None
    standing = standing_of(recording, action)
    hold, may_hold = None, may_hold and not action.unchecked
    if decision.verdict is GateVerdict.REVIEW and standing is Standing.ACTIVE and may_hold:
        hold = _hold_for_review(recording, policy, decision, action, conversation)
    decision = overrule(decision, standing, hold)
    opens = decision.request == requests.id_for(recording.next_index)
    past: object = inputs.past
    repeats: list[Repeat] = []
    if policy.listens or any(kind.remembers for kind in policy.rule_kinds):
        past, repeats = without_repeats(recording.db, stored_as, recording.next_index, inputs)
    body = GateEntry(
        action=_raw(action.as_stored()),
        past=_raw(past),
        facts=_raw(inputs.facts),
        agent=action.agent,
        standing=standing,
        conversation=conversation,
        policy=decision.policy,
        hold=hold,
        verdict=decision.verdict,
        findings=_raw(decision.findings),
        request=decision.request if opens else None,
        rules=RULES_VERSION,
        repeats=repeats or msgspec.UNSET,
    )
    summary = _summary(action, decision)
    listed = None if standing is Standing.UNREGISTERED else action.agent
    entry = recording.append(GATE, body, summary, agent=listed, status=decision.verdict)
    if opens:
        recording.open_request(entry, RequestKind.ACTION, action.agent, summary)
    offenders.count_fault(recording, denial_fault(body))
    return replace(decision, entry=entry)


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(json_text.dumps(value))


def standing_of(recording: Recording, action: Action) -> Standing:
    agent = recording.registry.agents.get(action.agent or "")
    return Standing(agent.status) if agent else Standing.UNREGISTERED


def _hold_for_review(
    recording: Recording, policy: Policy, decision: Decision, action: Action, conversation: str | None
) -> HeldRequest:
    """The request that speaks for a held call, or else a new one. An approval is used up here."""
    findings = [finding for finding in decision.findings if not finding.shadow]
    text = action.text if action.tool is None or _rests_on_text(policy, findings) else ""
    call = digest_of(
        [policy.digest, conversation, action.agent, action.tool, action.args, action.context, text]
    )
    rules = {f"{finding.source} {finding.rule}" for finding in findings}
    covering = []
    for request_id, shown in holds.of_call(recording.db, call).items():
        request = requests.get(recording.db, request_id)
        if age_of_ruling(recording.db, request, recording.now).total_seconds() > policy.approval_seconds:
            holds.delete(recording.db, request_id)
        elif rules <= shown or request.status is RequestStatus.REJECTED:
            covering.append(request)  # No approval covers a finding that its reviewer never saw.
    if not covering:
        hold = HeldRequest(requests.id_for(recording.next_index), RequestStatus.PENDING)
        holds.insert(recording.db, hold.request, call, rules)
        return hold
    request = min(covering, key=lambda request: _STRICTEST_FIRST.index(request.status))
    if request.status is RequestStatus.APPROVED:
        holds.delete(recording.db, request.id)
    return HeldRequest(request.id, request.status, request.reviewer, request.reason)


def _rests_on_text(policy: Policy, findings: list[Finding]) -> bool:
    """A model that tries a call again says other words, so they belong to it only where they held it."""
    readers = {rule.source for rule in policy.rules if rule.without_text and rule.layer is not Layer.HISTORY}
    return any(f.span.field == "text" if f.span else f.source in readers for f in findings)


def _summary(action: Action, decision: Decision) -> str:
    rules = dict.fromkeys(f"{f.rule} (shadow)" if f.shadow else f.rule for f in decision.findings)
    what = (
        f"{action.tool} {json_text.dumps(action.args).decode()}" if action.tool else repr(action.text[:200])
    )
    what = f"reply {what}" if action.is_reply else what
    what = what if len(what) <= 160 else f"{what[:157]}..."
    approval = f"; approved in request {decision.request}" if decision.allowed and decision.request else ""
    return f"{what}: {', '.join(rules)}{approval}" if rules else what
