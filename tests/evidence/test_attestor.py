"""Whoever holds the reconciler's key still cannot have a false verdict attested or verified."""

import json
from functools import reduce
from operator import getitem

import msgspec
import pytest

import tieout
from tieout.documents import json_text
from tieout.errors import EvidenceError
from tieout.evidence import dsse, entries, keys, signing
from tieout.evidence.entry_check import check_entry
from tieout.evidence.kinds import verdict
from tieout.workspace.reconcile import examination

FIELD = ("result", "fields", 0)
ALTERATIONS = {
    "comparison": {(*FIELD, "match"): True},
    "claimed value": {(*FIELD, "claim"): 1000.5},
    "weight": {(*FIELD, "weight"): 0.1},
    "tolerance": {(*FIELD, "tolerance"): "absolute 5000"},
    "score": {("result", "score"): 0.01},
    "classification": {("result", "classification"): "NORMAL", ("status",): "CERTIFIED", ("request",): None},
    "fields dropped": {("result", "fields"): []},
    "status": {("status",): "CERTIFIED", ("request",): None},
    "request": {("request",): None},
    "agent": {("agent",): "research"},
    "record": {("reading", "record", "value", "value"): 5.0},
    "receipt time": {("received",): "2001-01-01T00:00:00.000000Z"},
    "offsets": {("offsets",): {"2026-01-01T00:00:00": 3600}},
}


@pytest.fixture
def resign(desk):
    """Alter a CATASTROPHIC verdict, and sign it again as the reconciler."""
    stored = desk.workspace.bundle(desk.reconcile(value=5).entry)["entry"]
    with desk.runtime.reading() as view:
        registry = view.registry
    signers = {
        name: desk.runtime.service_keys.signer(registry.active_keys[name])
        for name in ("reconciler", "attestor")
    }

    def run(changes):
        statement = json_text.loads(dsse.from_base64(stored["envelope"]["payload"]), "statement")
        for (*path, last), value in changes.items():
            reduce(getitem, path, statement["predicate"]["body"])[last] = value
        envelope = keys.seal(signers["reconciler"], entries.PAYLOAD_TYPE, json_text.dumps(statement))
        return envelope, signers["attestor"], registry.trust, registry.profiles

    run.stored = stored
    return run


def test_it_signs_what_is_unaltered(resign):
    assert json.loads(json_text.dumps(signing.attest(*resign({})))) == resign.stored["envelope"]


def test_it_refuses_every_alteration_and_so_does_an_auditor(resign):
    for changes in ALTERATIONS.values():
        envelope, signer, trust, profiles = resign(changes)
        with pytest.raises(EvidenceError):
            signing.attest(envelope, signer, trust, profiles)
        if ("offsets",) not in changes:  # An auditor takes the offsets that the attestor confirmed.
            both = keys.countersign(signer, envelope, dsse.from_base64(envelope.payload))
            entry = resign.stored | {
                "envelope": msgspec.to_builtins(both),
                "digest": entries.envelope_digest(both),
            }
            with pytest.raises(EvidenceError, match=r"recompute|follow|request|agent|seconds"):
                check_entry(msgspec.convert(entry, entries.Entry), trust)


def test_it_refuses_a_profile_that_is_not_the_stored_one(resign):
    text = resign({})[3]["account"].text
    with pytest.raises(EvidenceError, match="not the stored version"):
        signing.attest(*resign({("profile", "text"): f"{text}# Same weights, other text.\n"}))


def test_it_refuses_a_new_verdict_under_earlier_rules(resign):
    with pytest.raises(EvidenceError, match="must be scored by version 2"):
        signing.attest(*resign({("rules",): 1}))


def test_a_reconciler_at_fault_gives_unverified_and_no_request(desk, monkeypatch):
    score = examination._score

    def miscount(*args):
        examined = score(*args)
        examined.result.fields[0].weight = 0.9
        return examined

    monkeypatch.setattr(examination, "_score", miscount)
    verdict = desk.reconcile(value=5)
    assert (verdict.status, desk.workspace.requests()) == ("UNVERIFIED", [])
    assert verdict.reason.startswith("not attested: the comparisons do not recompute")


def test_evidence_of_later_rules_is_unchecked_rather_than_tampered(desk, monkeypatch):
    bundle = desk.workspace.bundle(desk.reconcile().entry)
    monkeypatch.setattr(verdict, "RULES_VERSION", 0)
    with pytest.raises(tieout.UnavailableError, match="upgrade"):
        tieout.verify(bundle, desk.workspace.trust())


def test_it_signs_no_kind_of_entry_that_it_cannot_work_out_again(desk, resign):
    _, attestor, trust, profiles = resign({})
    [stored] = desk.workspace.entries(kind="profile", limit=1)
    envelope = msgspec.convert(desk.workspace.bundle(stored.index)["entry"]["envelope"], dsse.Envelope)
    with pytest.raises(EvidenceError, match="does not sign profile entries"):
        signing.attest(envelope, attestor, trust, profiles)
