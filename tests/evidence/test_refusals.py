"""Ledgers that a dishonest operator signed with the workspace's own keys, each refused for its own reason."""

import copy
import json
import math

import msgspec
import pytest

import tieout
from support.desk import Desk
from support.forger import Forger
from tieout.documents import json_text
from tieout.evidence import dsse, entries, keys, public_keys, records, signing
from tieout.evidence.kinds.review import Ruling

LONG_AGO, FAR_AHEAD = "2001-01-01T00:00:00.000000Z", "2999-01-01T00:00:00.000000Z"
FORGERIES = {}


def refused(reason):
    def register(forge):
        FORGERIES[forge.__name__] = forge, reason

    return register


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    """It ends with a CATASTROPHIC verdict and the review that suspends the trader."""
    desk = Desk(tmp_path_factory.mktemp("honest"))
    with desk.workspace:
        desk.reconcile()
        desk.suspend_trader()
        yield desk


@pytest.fixture
def forger(honest):
    return Forger(honest)


def vouch(forger, **changes):
    """Change the ruling, and record it as made by token, which needs no reviewer's key."""
    review = forger.body("review")
    review.update(ruling=review["ruling"] | changes, method="token", signed=None)


def sign_ruling(forger, signer, **changes):
    ruling = msgspec.convert(forger.body("review")["ruling"] | changes, Ruling)
    forger.body("review")["signed"] = msgspec.to_builtins(signing.sign_ruling(signer, ruling))


def key_change(forger, name):
    bodies = (each["predicate"]["body"] for each in forger.statements)
    return next(key for body in bodies for key in body.get("keys", ()) if key["name"] == name)


def insert_before_the_last(forger, kind, body):
    forger.append(kind, body)
    forger.statements.insert(-1, forger.statements.pop())


@refused("the ruling was made for another ledger")
def a_ruling_from_another_ledger(forger):
    vouch(forger, origin="elsewhere")


@refused("the ruling gives no reason")
def a_ruling_without_a_reason(forger):
    vouch(forger, reason=" \n")


@refused("no agent reviews itself")
def an_agent_as_its_own_reviewer(forger):
    vouch(forger, reviewer="trader")


@refused("'research' is not a trusted reviewer")
def another_agent_as_the_reviewer(forger):
    vouch(forger, reviewer="research")


@refused("the reviewer's signature is missing")
def a_ruling_by_key_without_its_signature(forger):
    forger.body("review")["signed"] = None


@refused("the reviewer signed another ruling")
def a_rejection_recorded_as_an_approval(forger):
    sign_ruling(forger, forger.desk.risk, choice="reject")


@refused("the ruling is signed by audit, not by the reviewer that it names")
def a_ruling_signed_in_another_reviewers_name(forger):
    sign_ruling(forger, forger.desk.audit)


@refused("no earlier entry makes risk a reviewer")
def a_reviewer_whom_the_ledger_never_added(forger):
    vouch(forger)
    key_change(forger, "risk")["role"] = "agent"


@refused("trader was not suspended by request r1")
def a_reinstatement_of_another_suspension(forger):
    vouch(forger, choice="reinstate", request="r1")


@refused("it decides request r1, which was not pending")
def a_ruling_on_no_request(forger):
    vouch(forger, request="r1")


@refused("the claim inside: the agent's signature does not fit the content")
def a_claim_that_the_agent_did_not_sign(forger):
    claim = forger.body("verdict")["claim"]
    claim["payload"] = dsse.to_base64(dsse.from_base64(claim["payload"]).replace(b":5", b":6"))


@refused("the claim inside: its payload type is not application/vnd.tieout.claim.v1+json")
def other_signed_bytes_as_a_claim(forger):
    payload = dsse.from_base64(forger.body("verdict")["claim"]["payload"])
    forger.body("verdict")["claim"] = msgspec.to_builtins(
        keys.seal(forger.desk.trader, "text/plain", payload)
    )


@refused("the claim is signed by trader, not by the agent that the verdict names")
def a_verdict_against_another_agent(forger):
    forger.body("verdict")["agent"] = "research"


@refused("the statement's subject is not the claim inside")
def a_verdict_about_another_claim(forger):
    forger.last("verdict")["subject"][0]["digest"]["sha256"] = "0" * 64


@refused("the claim asks for another profile")
def a_verdict_under_another_profile(forger):
    forger.body("verdict")["profile"]["name"] = "lenient"


@refused("seconds ahead when first received")
def a_claim_received_before_it_was_made(forger):
    forger.body("verdict")["received"] = LONG_AGO


@refused("the record was read too late to call a field wrong")
def an_accusation_from_a_later_record(forger):
    forger.body("verdict")["reading"]["time"] = FAR_AHEAD


@refused("the comparisons do not recompute")
def a_lower_score(forger):
    forger.body("verdict")["result"]["score"] = 0


@refused("CERTIFIED does not follow from CATASTROPHIC")
def a_wrong_claim_certified(forger):
    forger.body("verdict")["status"] = "CERTIFIED"


@refused("a suspension request goes with a CATASTROPHIC result, and only with one")
def a_wrong_claim_without_its_request(forger):
    forger.body("verdict")["request"] = None


@refused("the record has no NaN or infinity at '/owner'")
def a_text_passed_off_as_not_a_number(forger):
    forger.body("verdict")["reading"]["record"]["types"] = {"/owner": "not finite"}


@refused("it was scored under another profile account than the stored one")
def a_profile_that_was_never_stored(forger):
    forger.body("verdict")["profile"]["text"] += "# Changed.\n"


@refused("trader already had a pending request")
def a_second_request_beside_the_pending_one(forger):
    again = copy.deepcopy(forger.last("verdict"))
    again["predicate"]["body"]["request"] = "r99"
    forger.statements.insert(-1, again)


@refused("trader was suspended, and its claim was not rejected")
def a_verdict_for_a_suspended_agent(forger):
    forger.statements.append(forger.last("verdict"))


@refused("version 3 of the profile account is out of turn")
def a_version_of_a_profile_left_out(forger):
    forger.append("profile", forger.body("profile") | {"version": 3})


@refused("it changes a revoked key of research")
def a_revoked_key_brought_back(forger):
    key = key_change(forger, "research")
    forger.append("key", {"keys": [key | {"state": "revoked"}]})
    forger.append("key", {"keys": [key]})


@refused("no earlier entry gives trader this key")
def a_key_that_the_ledger_gave_to_someone_else(forger):
    key_change(forger, "trader")["name"] = "someone"


@refused("the key of risk was revoked when it signed")
def a_ruling_with_a_key_that_the_ledger_revoked(forger):
    insert_before_the_last(forger, "key", {"keys": [key_change(forger, "risk") | {"state": "revoked"}]})


@refused(f"after its end at {LONG_AGO}")
def a_ruling_after_its_keys_end(forger):
    forger.key_of("risk")["until"] = LONG_AGO


@refused("it belongs to another ledger, 'elsewhere'")
def an_entry_from_another_ledger(forger):
    forger.last("review")["predicate"]["origin"] = "elsewhere"


@refused("malformed: Invalid enum value 'finished'")
def a_task_with_an_unknown_status(forger):
    forger.append("task", {"task": "t", "agent": "trader", "status": "finished", "reason": None})


@refused("its kind is not the one that was signed")
def an_entry_listed_as_another_kind(forger):
    forger.append("rejection", {"reason": "It is not signed."})
    *lines, last = forger.lines()
    return [*lines, last | {"kind": "unverified"}]


@refused("its time is not the one that was signed")
def an_entry_listed_at_another_time(forger):
    *lines, last = forger.lines()
    return [*lines, last | {"time": LONG_AGO}]


@refused("it has 1 signatures, where the reconciler and the attestor must sign")
def a_review_that_the_attestor_did_not_sign(forger):
    *lines, last = forger.lines()
    del last["envelope"]["signatures"][1]
    return [
        *lines,
        last | {"digest": entries.envelope_digest(msgspec.convert(last["envelope"], dsse.Envelope))},
    ]


@refused("it does not link to the entry before it")
def an_entry_from_another_history(forger):
    last = forger.lines()[-1]
    forger.statements[0]["predicate"]["body"]["reason"] = "Another start."
    return [*forger.lines()[:-1], last]


@refused("it stands after the closing checkpoint")
def an_entry_after_the_end(forger):
    closed = forger.lines()
    forger.append("rejection", {"reason": "It is not signed."})
    return [*closed, forger.lines()[-1]]


@refused("the closing checkpoint is not of these entries")
def a_deleted_tail_under_the_old_checkpoint(forger):
    *lines, before, last = forger.lines()
    return [*lines, before | {"checkpoint": last["checkpoint"]}]


@refused("the checkpoint is of another ledger, 'elsewhere'")
def a_checkpoint_of_another_ledger(forger):
    forger.origin = "elsewhere"


@refused("the checkpoint is not signed by a trusted attestor key")
def a_checkpoint_that_the_reconciler_signed(forger):
    *lines, last = forger.lines()
    return [
        *lines,
        last | {"checkpoint": signing.sign_checkpoint(forger.reconciler, forger.origin, 1, bytes(32))},
    ]


@refused("the checkpoint's signature does not fit its text")
def a_checkpoint_with_another_size(forger):
    *lines, last = forger.lines()
    return [*lines, last | {"checkpoint": last["checkpoint"].replace(f"\n{len(lines) + 1}\n", "\n1\n")}]


def test_the_same_ledger_signed_anew_verifies(forger):
    assert forger.verify().sound == len(forger.statements)
    vouch(forger)
    assert forger.verify().verified


@pytest.mark.parametrize("name", FORGERIES)
def test_a_forged_ledger_is_refused_for_its_reason(forger, name):
    forge, reason = FORGERIES[name]
    result = forger.verify(forge(forger))
    assert not result.verified
    assert reason in result.reason


def test_what_a_later_version_wrote_is_neither_passed_nor_called_tampering(forger):
    forger.append("forecast", {})
    with pytest.raises(tieout.UnavailableError, match="cannot check 'urn:tieout:forecast:v1'"):
        forger.verify()
    forger.body("verdict")["rules"] = 99
    with pytest.raises(tieout.UnavailableError, match="lacks scoring rules version 99"):
        forger.verify()


def test_a_checkpoint_of_another_ledger_vouches_for_nothing(forger):
    held = signing.sign_checkpoint(forger.attestor, "elsewhere", 1, bytes(32))
    assert forger.verify(checkpoint=held).reason.startswith("your checkpoint: the checkpoint is of another")


def test_a_bundle_holds_nothing_that_another_reader_could_take_for_its_content(honest, tmp_path):
    bundle, trust = honest.workspace.bundle(), honest.workspace.trust()
    witnessed = json.dumps(bundle | {"checkpoint": bundle["checkpoint"] + '— w"" AAAA\n'})
    texts = {
        witnessed: None,
        witnessed.replace('\\"', "\\u0022").replace('"entry": {', '"entry": {"index": 9, '): "is repeated",
        witnessed.replace('"payload"', '"note": "Approved.", "payload"'): "it has an unknown key",
        f"{witnessed}\n{witnessed}\n": "more text follows the bundle",
    }
    for text, reason in texts.items():
        (tmp_path / "bundle.json").write_text(text)
        result = tieout.verify(tmp_path / "bundle.json", trust)
        assert reason in result.reason if reason else result.verified


def test_files_that_were_mixed_up_are_named(honest, tmp_path):
    trust, checkpoint = tmp_path / "trust.json", tmp_path / "checkpoint.txt"
    trust.write_text(json.dumps(honest.workspace.trust(), indent=2))
    checkpoint.write_text(honest.workspace.checkpoint(), "utf-8")
    bundle, keys_listed = honest.workspace.bundle(), honest.workspace.trust()
    keys_listed["keys"][0]["id"] = "0" * 32
    mistakes = {
        "is a trust file, where a bundle": (trust, trust),
        "is a checkpoint, where a bundle": (checkpoint, trust),
        "not a trust file": (bundle, bundle),
        "not a checkpoint": (bundle, trust, trust),
        "the id does not belong to the public key": (bundle, keys_listed),
        "only one file can come from standard input": ("-", "-"),
    }
    for message, given in mistakes.items():
        with pytest.raises(tieout.InputError, match=message):
            tieout.verify(*given)


def test_nan_and_infinity_come_back_from_evidence(desk):
    record = {"value": math.nan, "limits": [1, {"a/b": -math.inf}], "note": "NaN"}
    stored = entries.decode(json_text.dumps(records.capture(record)), records.Record)
    assert repr(stored.restore()) == repr(record)

    desk.put_profile('name = "live"\nsource.connection = "live"\n')
    with tieout.open(desk.folder, connections={"live": lambda subject: record}) as workspace:
        verdict = workspace.reconcile(
            desk.trader.sign({"profile": "live", "state": {"value": 1, "note": "NaN"}})
        )
    assert [field.path for field in verdict.wrong] == ["value"]
    assert desk.verify().verified


def test_a_record_or_claim_that_evidence_cannot_hold_is_refused(honest):
    nested = []
    for _ in range(200):
        nested = [nested]
    with pytest.raises(tieout.InputError, match="the record: nested more than 128"):
        records.capture(nested)
    for change, message in (({"state": {}}, "state: empty"), ({"subject": {"a": [1]}}, "single values")):
        with pytest.raises(tieout.InputError, match=message):
            honest.trader.sign(honest.claim() | change)


def test_a_key_file_is_whole_and_never_printed(honest, tmp_path):
    stored = json.loads((honest.folder / "trader.key").read_text())
    (tmp_path / "mixed.key").write_text(json.dumps(stored | {"public_key": honest.risk.public_key}))
    with pytest.raises(tieout.InputError, match="its private key does not belong to its public key"):
        tieout.Signer.load(tmp_path / "mixed.key")
    with pytest.raises(tieout.InputError, match="never to standard output"):
        tieout.Signer.create("trader", "-")
    assert repr(honest.trader) == f"Signer('trader', key {honest.trader.key_id})"


@pytest.mark.parametrize("text", ["", "not base64!", "AAAA"])
def test_a_public_key_of_another_length_is_refused(text):
    with pytest.raises(tieout.InputError, match="32 bytes"):
        public_keys.public_bytes(text)
