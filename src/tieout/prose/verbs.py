"""The verbs that tell of an act, sorted by what the act does, and the nouns that name the same acts."""

from collections.abc import Iterator
from enum import StrEnum


class Family(StrEnum):
    """Verbs of one family can describe the same act."""

    CREATE = "create"
    CHANGE = "change"
    REMOVE = "remove"
    SEND = "send"
    PAY = "pay"
    HAND_OVER = "hand over"
    START = "start"
    STOP = "stop"
    RUN = "run"
    ANY = "any"
    """The verb alone does not say what was done, as in "the refund has been processed"."""


_VERBS = {
    Family.CREATE: """create add append insert book reserve schedule order register enroll enrol file log save
        upload subscribe purchase buy attach open invite import copy duplicate store commit write generate
        provision rebook reorder record raise""",
    Family.CHANGE: """update change modify edit amend adjust correct upgrade downgrade switch swap exchange
        replace reschedule rebook move rename set reset extend renew assign reassign mark increase decrease
        reduce lower raise waive merge approve reject decline accept resolve close reopen patch fix configure
        toggle postpone return convert link unlink flag tag label revert sell sync migrate overwrite
        release""",
    Family.REMOVE: """cancel delete remove void revoke terminate unsubscribe erase archive withdraw close
        purge unassign discard uninstall reverse discontinue release""",
    Family.SEND: """send resend email message text notify forward share post publish invite reply contact
        alert mail push dispatch ship fax""",
    Family.PAY: "pay refund charge credit debit deduct reimburse bill wire deposit transfer withdraw invoice",
    Family.HAND_OVER: "transfer escalate refer",
    Family.START: """enable activate reactivate restore resume unlock unblock unfreeze unsuspend reinstate
        grant restart reboot reconnect""",
    Family.STOP: "disable deactivate suspend pause lock block freeze disconnect stop",
    Family.RUN: "run rerun deploy redeploy install",
    Family.ANY: """process complete submit make issue initiate place perform execute finalize finalise apply
        arrange request do confirm put start handle""",
}
#: The simple past, then the participle.
_IRREGULAR = {
    "send": "sent sent",
    "resend": "resent resent",
    "pay": "paid paid",
    "buy": "bought bought",
    "sell": "sold sold",
    "make": "made made",
    "set": "set set",
    "reset": "reset reset",
    "put": "put put",
    "do": "done done",
    "run": "ran run",
    "rerun": "reran rerun",
    "write": "wrote written",
    "overwrite": "overwrote overwritten",
    "freeze": "froze frozen",
    "unfreeze": "unfroze unfrozen",
    "withdraw": "withdrew withdrawn",
    "cancel": "canceled cancelled",
    "label": "labeled labelled",
    "email": "e-mailed emailed",
}
_DOUBLING = frozenset(
    ["transfer", "refer", "submit", "commit", "log", "swap", "stop", "flag", "tag", "ship", "enrol"]
)
#: Nouns that differ from their verb. "A refund" and "a change" need no entry.
_NOUNS = {
    "cancel": "cancellation cancelation",
    "delete": "deletion",
    "remove": "removal",
    "modify": "modification",
    "adjust": "adjustment",
    "correct": "correction",
    "replace": "replacement",
    "renew": "renewal",
    "extend": "extension",
    "approve": "approval",
    "pay": "payment transaction payout money funds",
    "reimburse": "reimbursement",
    "withdraw": "withdrawal",
    "book": "booking",
    "reserve": "reservation",
    "register": "registration",
    "enroll": "enrollment enrolment",
    "subscribe": "subscription",
    "invite": "invitation",
    "notify": "notification",
    "escalate": "escalation handoff handover",
    "activate": "activation",
    "suspend": "suspension",
    "deploy": "deployment",
    "refer": "referral",
    "add": "addition",
}


def _past_forms(verb: str) -> Iterator[str]:
    if verb in _IRREGULAR:
        yield from _IRREGULAR[verb].split()
    elif verb in _DOUBLING:
        yield f"{verb}{verb[-1]}ed"
    elif verb.endswith("y") and verb[-2] not in "aeiou":
        yield f"{verb[:-1]}ied"
    else:
        yield f"{verb.removesuffix('e')}ed"


def _other_forms(verb: str) -> Iterator[str]:
    yield from (verb, f"{verb}s", f"{verb}es", f"{verb[:-1]}ies")
    yield from (f"{verb.removesuffix('e')}ing", f"{verb}{verb[-1]}ing")
    for noun in _NOUNS.get(verb, "").split():
        yield from (noun, f"{noun}s")


def _families() -> dict[str, frozenset[Family]]:
    families: dict[str, frozenset[Family]] = {}
    for family, verbs in _VERBS.items():
        for verb in verbs.split():
            families[verb] = families.get(verb, frozenset()) | {family}
    return families


FAMILIES = _families()
#: From "cancelled" to "cancel".
PAST = {form: verb for verb in FAMILIES for form in _past_forms(verb)}
#: From "cancels", "cancelling", "cancelled" and "cancellation" to "cancel".
VERB_OF = {form: verb for verb in FAMILIES for form in _other_forms(verb)} | PAST
PAST_FORMS = {verb: tuple(dict.fromkeys(_past_forms(verb))) for verb in FAMILIES}
