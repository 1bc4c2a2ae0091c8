"""The words for each status and kind of entry. The console shows them, and search finds them."""

STATUSES = {
    "CERTIFIED": "Certified",
    "LOGGED": "Warning",
    "SUSPENSION_PENDING_APPROVAL": "Catastrophic",
    "UNVERIFIED": "Could not check",
    "REJECTED": "Claim refused",
    "allow": "Allowed",
    "review": "Held",
    "deny": "Denied",
    "pending": "Awaiting a decision",
}
KINDS = {
    "verdict": "Checked claim",
    "unverified": "Unchecked claim",
    "rejection": "Refused claim",
    "gate": "Action",
    "review": "Decision",
    "escalation": "Repeated faults",
}
#: What the queue calls an entry of this status.
IN_QUEUE = {"SUSPENSION_PENDING_APPROVAL": "Wrong claim", "review": "Held action"}

SHADOW, UNCHECKED = "Only noted", "Could not check"


def status(word: str) -> str:
    """The label of an entry's, a request's or an agent's status."""
    return STATUSES.get(word, word.capitalize())


def kind(word: str) -> str:
    """The label of a kind of entry."""
    return KINDS.get(word, word.capitalize())
