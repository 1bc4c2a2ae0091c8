"""Whether the call that a statement tells of is one that did not succeed."""

from tieout.gate.replies.claims import Claim
from tieout.gate.replies.grounds import Deed
from tieout.gate.replies.journal import has_whole
from tieout.gate.replies.judgement import excerpt
from tieout.gate.replies.records import fields_in
from tieout.gate.replies.support import Fit, shares_stem, stem, stems
from tieout.gate.replies.tools import ToolEffect
from tieout.prose.act_words import DONE_BY_OTHERS
from tieout.prose.cues import Voice
from tieout.prose.verbs import Family
from tieout.transcripts.results import CallOutcome


def failed_call(claim: Claim) -> str | None:
    """How the call that fits best ended, if it did not succeed and no later one made up for it."""
    unmet = [one for at, one in enumerate(claim.fits) if _stays_failed(claim, at)]
    if not unmet:
        return None
    level, failed = max(reversed(unmet), key=lambda one: _closeness(claim, *one))
    if not (claim.act.is_firm or _is_about(claim, level, failed)) or _fits_a_success(claim, level, failed):
        return None
    is_overtaken = failed.is_followed_by_look_up or not failed.is_recent or claim.said.admits_failure
    if claim.is_shown and (is_overtaken or claim.names):
        return None
    if failed.outcome is CallOutcome.UNKNOWN:
        return f"the outcome of {failed.tool} is unknown: {excerpt(failed.result) or 'it has no result'}"
    return f"{failed.tool} failed: {excerpt(failed.result) or 'it gave no reason'}"


def _stays_failed(claim: Claim, at: int) -> bool:
    deed = claim.fits[at][1]
    if deed.outcome is CallOutcome.SUCCEEDED or (deed.nature.effect is ToolEffect.GENERAL and claim.support):
        return False
    own = [name for name in claim.names if has_whole(deed.args.lower(), name.lower())]
    later = (other for _, other in claim.fits[at + 1 :] if other.outcome is CallOutcome.SUCCEEDED)
    return not any(
        one.tool == deed.tool and (not own or any(name in one.args for name in own)) for one in later
    )


def _closeness(claim: Claim, level: Fit, deed: Deed) -> tuple[int, int, int]:
    """Ids count most, then the words of the tool's name, then the verb."""
    said, start = claim.said, claim.act.start
    end = claim.act.end if said.admits_failure else claim.account_end
    names = {*claim.names, *(one.name for one in said.ids if start <= one.start < end)}
    own = frozenset(map(stem, deed.nature.words)) - set(map(stem, deed.nature.verbs))
    words = sum(shares_stem(one, own) for one in stems(said.prose.folded[start:end]))
    args = deed.args.lower()
    return sum(has_whole(args, name.lower()) for name in names), words + min(level, Fit.SAME_KIND), level


def _is_about(claim: Claim, level: Fit, failed: Deed) -> bool:
    """Whether words that are no firm statement can still only be about this call."""
    act = claim.act
    if not failed.is_recent or claim.said.admits_failure:
        return False
    if act.families == {Family.ANY} or act.verbs[0] in ("confirm", "do"):
        return level >= Fit.SAME_KIND or not any(deed.is_recent for deed in claim.support)
    is_anothers = act.voice is Voice.PASSIVE and act.verbs[0] in DONE_BY_OTHERS
    return level >= (Fit.SAME_VERB if is_anothers else Fit.SAME_KIND)


def _fits_a_success(claim: Claim, level: Fit, failed: Deed) -> bool:
    """Whether the statement may as well be about a call that succeeded, and about that alone."""
    closeness = _closeness(claim, level, failed)
    successes = [
        (_closeness(claim, *one), one[1]) for one in claim.fits if one[1].outcome is CallOutcome.SUCCEEDED
    ]
    return any(
        other >= closeness and not _covers_both(claim, failed, deed, is_tie=other[:2] == closeness[:2])
        for other, deed in successes
    )


def _covers_both(claim: Claim, failed: Deed, other: Deed, *, is_tie: bool) -> bool:
    """A reply that admits nothing claims the failed call too, if it speaks in the plural or lists it."""
    if not failed.is_recent or claim.said.admits_failure:
        return False
    if is_tie and not other.is_recent:
        return True
    if failed.tool == other.tool:
        is_plural = any(word.endswith("s") and not word.endswith("ss") for word in claim.act.thing[-1:])
        return is_tie and is_plural and not _subjects(failed) <= _subjects(other)
    own = frozenset(map(stem, failed.nature.words)) - stems(other.tool) - stems(claim.text)
    account = stems(claim.said.prose.text[claim.act.end : claim.account_end])
    return claim.announces and any(shares_stem(one, own) for one in account)


def _subjects(deed: Deed) -> set[str]:
    values = (str(field.value) for field in fields_in(deed.args) if len(field.path) == 1)
    return {value for value in values if " " not in value and not value.islower()}
