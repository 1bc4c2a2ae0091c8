"""What an agent may be told. Each reply is built anew from named fields, so a new field is withheld too.

An agent that could read the record from its verdicts would never need to be right.
"""

import json
import re
from decimal import ROUND_CEILING, Decimal

from msgspec.structs import replace

from tieout.evidence.kinds.verdict import Status
from tieout.gate.decision import Decision, Finding, Layer
from tieout.gate.policy import Policy
from tieout.gate.replies.checks import REPLY_CHECKS
from tieout.gate.rules.kind import ListedRules
from tieout.scoring import paths
from tieout.scoring.result import Field, Reason
from tieout.views.requests import RequestDetail
from tieout.views.verdict import Verdict

WITHHELD = "withheld"

_UP_TO_A_LIST = re.compile(r'(?:[^\[]++|\["(?:[^"\\]++|\\.)*+"\])*+')


def verdict(whole: Verdict) -> Verdict:
    """A rejection's reason is about the claim alone. Why a record could not be read may quote it."""
    reason = whole.reason
    if whole.status is Status.UNVERIFIED:
        reason = (
            f"the claim could not be checked, and may be sent again; entry {whole.entry} tells a reviewer why"
        )
    return Verdict(
        status=whole.status,
        score=None if whole.score is None else _rounded_up(whole.score),
        classification=whole.classification,
        fields=_claimed(whole.fields),
        request=whole.request,
        reason=reason,
        agent=whole.agent,
        claim_id=whole.claim_id,
        profile=whole.profile,
        profile_version=whole.profile_version,
        entry=whole.entry,
        time=whole.time,
        warnings=whole.warnings,
    )


def request(whole: RequestDetail) -> RequestDetail:
    """The summary comes from the evidence, and a reviewer's reason may well quote the record."""
    return RequestDetail(
        whole.id,
        whole.kind,
        whole.agent,
        whole.status,
        WITHHELD,
        whole.time,
        whole.entry,
        decided_time=whole.decided_time,
        decided_entry=whole.decided_entry,
        entries=whole.entries,
    )


def decision(whole: Decision, policy: Policy) -> Decision:
    findings = tuple(dict.fromkeys(_finding(finding, policy) for finding in whole.findings))
    return Decision(
        whole.verdict,
        whole.layers,
        findings,
        whole.policy,
        whole.ticket,
        whole.request,
        whole.entry,
        whole.statements,
    )


def _finding(whole: Finding, policy: Policy) -> Finding:
    """Words that a rule computed pass only if it can have read nothing but what the agent sent."""
    bare = Finding(
        whole.layer,
        whole.rule,
        whole.verdict,
        whole.message,
        whole.source,
        shadow=whole.shadow,
        unchecked=whole.unchecked,
    )
    if whole.source == "workspace" or whole.rule in ("not-allowed", "missing-fact"):
        return bare  # A detail here is a reviewer's reason or a source's error.
    if not (policy.settings.facts or policy.contents.data) or _reads_no_facts(whole, policy):
        return replace(bare, detail=whole.detail, span=whole.span, hazard=whole.hazard, loss=whole.loss)
    if whole.rule == "engine-error":
        return replace(bare, message="The Rego engine gave no answer.")

    def written(text: str | None) -> str | None:
        return text if _is_written_out(text, policy) else None

    rule = written(whole.rule) or str(whole.verdict)
    message = written(whole.message) or f"The action breaks the rule at {whole.source}."
    return replace(bare, rule=rule, message=message, hazard=written(whole.hazard), loss=written(whole.loss))


def public_rule(finding: Finding, policy: Policy) -> str:
    """The rule's id as anyone may see it. Rego can compute an id from the action; that goes by its place."""
    is_rego = finding.source.rpartition(":")[0].endswith(".rego")
    return finding.source if is_rego and not _is_written_out(finding.rule, policy) else finding.rule


def _is_written_out(text: str | None, policy: Policy) -> bool:
    """Whether the policy's author wrote the text in full."""
    spellings = [json.dumps(text, ensure_ascii=False), f"`{text}`", f"'{text}'"]
    sources = [policy.contents.settings, *policy.contents.modules.values()]
    return any(spelling in source for source in sources for spelling in spellings)


def _reads_no_facts(finding: Finding, policy: Policy) -> bool:
    if finding.layer is Layer.HISTORY:
        kinds = (kind for kind in policy.rule_kinds if isinstance(kind, ListedRules) and not kind.reads_facts)
        is_of_a_reply = finding.rule in REPLY_CHECKS  # It rests on what the agent itself has sent.
        return is_of_a_reply or any(rule.id == finding.rule for kind in kinds for rule in kind.rules)
    return finding.layer is Layer.HAZARD or finding.rule == "bad-arguments"


def _rounded_up(score: float) -> float:
    """An exact score would count the hits among thousands of guesses. Upwards, it keeps its class."""
    return float(Decimal(repr(score)).quantize(Decimal("0.01"), ROUND_CEILING))


def _claimed(fields: list[Field]) -> list[Field]:
    """Whether each claimed field is right, with a list as one field.

    Item by item, a list of guesses would show which of them the record holds. An omitted field is left out,
    because its path comes from the record.
    """
    groups: dict[str, list[Field]] = {}
    for field in fields:
        found = _UP_TO_A_LIST.match(field.path)
        groups.setdefault((found and found[0]) or paths.ROOT, []).append(field)
    shown = []
    for path, group in groups.items():
        if claimed := [field for field in group if field.reason is not Reason.OMITTED]:
            match = all(field.match for field in group)
            value = claimed[0].claim if claimed[0].path == path else None
            weight = max(field.weight for field in claimed)
            shown.append(
                Field(path, match, weight, value, None, WITHHELD, reason=None if match else Reason.DIFFERS)
            )
    return sorted(shown, key=lambda field: (field.match, -field.weight, field.path))
