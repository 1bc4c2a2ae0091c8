"""`not-done`: the reply says that something was done, and no successful call did it."""

from collections.abc import Iterator

from tieout.gate.replies.claims import MOST_CLAIMS, Claim
from tieout.gate.replies.clarity import is_clear
from tieout.gate.replies.failures import failed_call
from tieout.gate.replies.figures import has_money
from tieout.gate.replies.judgement import Judgement, Standing
from tieout.gate.replies.mismatches import other_act, other_subject
from tieout.gate.replies.support import Fit
from tieout.gate.replies.tools import ToolEffect
from tieout.prose.cues import Firmness
from tieout.prose.statements import Statements
from tieout.prose.verbs import Family
from tieout.transcripts.results import CallOutcome

_MOST_NAMED = 5


def check_acts(said: Statements, claims: list[Claim]) -> Iterator[Judgement]:
    """One judgement for each statement of an act."""
    yield from map(_judge, claims)
    yield from (Judgement(Standing.UNCHECKED, act.start, act.end) for act in said.acts[MOST_CLAIMS:])


def _judge(claim: Claim) -> Judgement:
    """Contradicted only on clear evidence, and confirmed only by a call of the same kind or by a record."""
    start, end = claim.act.start, claim.act.end
    if claim.is_admitted_attempt or any(deed.nature.effect is ToolEffect.GENERAL for deed in claim.support):
        return Judgement(Standing.UNCHECKED, start, end)
    if cause := failed_call(claim) or _lack(claim):
        return Judgement(Standing.CONTRADICTED, start, end, cause)
    is_confirmed = claim.is_shown or claim.best_fit >= Fit.SAME_KIND
    return Judgement(Standing.CONFIRMED if is_confirmed else Standing.UNCHECKED, start, end)


def _lack(claim: Claim) -> str | None:
    if claim.is_shown:
        return None
    if is_clear(claim):
        return _no_call(claim) or other_subject(claim) or other_act(claim)
    is_like_the_others = claim.act.firmness is Firmness.STATE and claim.best_fit is Fit.SAME_VERB
    return other_subject(claim) if is_like_the_others and Family.CREATE not in claim.act.families else None


def _no_call(claim: Claim) -> str | None:
    grounds = claim.grounds
    if not claim.support:
        done = list(dict.fromkeys(one.tool for one in grounds.deeds if one.outcome is CallOutcome.SUCCEEDED))
        if done:
            return f"no call did this; the only writes were {', '.join(done[:_MOST_NAMED])}"
        return "no call that writes has succeeded"
    is_unpaid = Family.PAY in claim.act.families and not any(map(has_money, claim.support))
    if is_unpaid and claim.best_fit is Fit.POSSIBLE:
        unused = (tool for tool, nature in grounds.unused_tools.items() if Family.PAY in nature.families)
        return next((f"{tool} was never called, and no other call moved money" for tool in unused), None)
    return None
