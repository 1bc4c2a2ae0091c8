"""The answer to a claim."""

import msgspec

from tieout.evidence.kinds.verdict import Evidence, Status
from tieout.scoring.result import Classification, Field, Score


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """REJECTED and UNVERIFIED have a `reason` and no score; the other statuses have a score."""

    status: Status
    score: float | None = None
    classification: Classification | None = None
    fields: list[Field] = []
    request: str | None = None
    """The suspension request that this verdict opened or joined."""
    reason: str | None = None
    agent: str | None = None
    claim_id: str | None = None
    profile: str | None = None
    profile_version: int | None = None
    entry: int
    """Its index in the ledger."""
    time: str
    warnings: list[str] = []

    @property
    def passed(self) -> bool:
        """Whether the claim was scored NORMAL or WARNING.

        A claim that could not be checked has not passed.
        """
        return self.status in (Status.CERTIFIED, Status.LOGGED)

    @property
    def wrong(self) -> list[Field]:
        """The fields that do not match the record, the heaviest first."""
        return [field for field in self.fields if not field.match]

    def __bool__(self) -> bool:
        """So that `if workspace.reconcile(claim):` cannot take a failure for a pass."""
        return self.passed


def from_evidence(evidence: Evidence, result: Score, claim_id: str, entry: int, time: str) -> Verdict:
    """The verdict that a ledger entry's evidence and its score stand for."""
    return Verdict(
        status=evidence.status,
        score=result.score,
        classification=result.classification,
        fields=result.fields,
        request=evidence.request,
        agent=evidence.agent,
        claim_id=claim_id,
        profile=evidence.profile.name,
        profile_version=evidence.profile.version,
        entry=entry,
        time=time,
        warnings=result.warnings,
    )
