"""From claim to verdict, on both databases where the store has a part in it."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

import tieout
from support.desk import PROFILE, Desk
from support.feed import serve
from tieout.evidence import claims, dsse, keys
from tieout.workspace.reconcile import examination


def size(desk):
    return desk.workspace.entries(limit=1)[0].index + 1


def test_each_classification_has_its_status(any_desk):
    verdicts = [any_desk.reconcile(), any_desk.reconcile(note="old"), any_desk.reconcile(value=1000.51)]
    assert [(v.status, v.classification, v.passed) for v in verdicts] == [
        ("CERTIFIED", "NORMAL", True),
        ("LOGGED", "WARNING", True),
        ("SUSPENSION_PENDING_APPROVAL", "CATASTROPHIC", False),
    ]
    assert [v.request for v in verdicts] == [None, None, any_desk.workspace.requests()[0].id]
    assert any_desk.verify().entries["verdict"] == 3


def test_the_evidence_holds_all_that_recomputing_needs(desk):
    envelope = desk.trader.sign(desk.claim(value=5))
    entry = desk.workspace.entry(desk.workspace.reconcile(envelope).entry)
    assert [signature.role for signature in entry.signatures] == ["reconciler", "attestor", "agent"]
    assert entry.body["claim"] == envelope
    assert entry.body["profile"] == {"name": "account", "version": 1, "text": PROFILE}
    assert entry.body["reading"]["record"]["value"]["note"] == "checked"
    assert entry.body["result"]["fields"][0]["tolerance"] == "absolute 0.005"


def sealed(signer, payload, payload_type=claims.PAYLOAD_TYPE):
    return msgspec.to_builtins(keys.seal(signer, payload_type, payload))


def forgeries(desk):
    good, now = desk.trader.sign(desk.claim(value=5)), desk.runtime.clock()
    payload = dsse.from_base64(good["payload"])
    stranger = keys.generate("trader")[0].sign(desk.claim(value=5))
    yield desk.claim(value=5)
    yield good | {"signatures": []}
    yield good | {"payload": dsse.to_base64(payload.replace(b'"value":5', b'"value":6'))}
    yield good | {"payload": "not base64!"}
    yield good | {"payloadType": "text/\ud800"}
    yield stranger
    yield stranger | {"signatures": [stranger["signatures"][0] | {"keyid": desk.trader.key_id}]}
    yield sealed(desk.research, payload)
    yield sealed(desk.risk, claims.encode(desk.claim(), "risk", "1", now))
    yield sealed(desk.trader, payload, "application/json")
    yield sealed(desk.trader, payload.replace(b'"value":5', b'"value":5,"value":1000.5'))
    yield sealed(desk.trader, b"\xff\x00")


def test_forgeries_are_rejected_and_logged_against_nobody(any_desk):
    verdicts = [any_desk.workspace.reconcile(envelope) for envelope in forgeries(any_desk)]
    assert {(verdict.status, verdict.agent, verdict.score) for verdict in verdicts} == {
        ("REJECTED", None, None)
    }
    assert (
        any_desk.workspace.entries(agent="trader", status="REJECTED") == any_desk.workspace.requests() == []
    )
    assert any_desk.verify().entries["rejection"] == len(verdicts)


def test_a_repeat_gets_the_same_verdict_and_records_nothing(any_desk):
    envelope = any_desk.trader.sign(any_desk.claim(), id="c1")
    first, before = any_desk.workspace.reconcile(envelope), size(any_desk)
    any_desk.change_books("update accounts set value = 0")
    any_desk.move_clock(hours=1)
    assert any_desk.workspace.reconcile(json.dumps(envelope)) == first
    assert size(any_desk) == before


def test_an_id_serves_one_claim_of_one_agent(desk):
    desk.workspace.reconcile(desk.trader.sign(desk.claim(), id="c1"))
    assert "already used" in desk.workspace.reconcile(desk.trader.sign(desk.claim(value=1), id="c1")).reason
    assert desk.workspace.reconcile(desk.research.sign(desk.claim(), id="c1")).status == "CERTIFIED"


def test_twins_at_once_leave_one_verdict(any_desk):
    envelope = any_desk.trader.sign(any_desk.claim())
    with ThreadPoolExecutor(8) as pool:
        assert len({verdict.entry for verdict in pool.map(any_desk.workspace.reconcile, [envelope] * 8)}) == 1


@pytest.mark.parametrize(("seconds", "status"), [(-290, "CERTIFIED"), (-310, "REJECTED"), (3600, "REJECTED")])
def test_a_claim_must_be_fresh(desk, seconds, status):
    time = desk.runtime.clock() + dt.timedelta(seconds=seconds)
    assert desk.workspace.reconcile(desk.trader.sign(desk.claim(), time=time)).status == status


def test_the_stored_profile_alone_says_who_may_claim_and_what_weighs(desk):
    stored = desk.put_profile(
        f'allowed_agents = ["research"]\n{PROFILE}[agents.research]\nnote = "critical"\n'
    )
    (desk.folder / "profile.toml").write_text('default = "ignore"')
    assert "may not use the profile" in desk.reconcile().reason
    verdict = desk.workspace.reconcile(desk.research.sign(desk.claim(note="old")))
    assert (verdict.profile_version, verdict.wrong[0].weight) == (stored.version, 1.0) == (2, 1.0)
    assert (
        "did you mean 'account'"
        in desk.workspace.reconcile(desk.trader.sign(desk.claim() | {"profile": "acount"})).reason
    )


def test_no_such_subject_makes_every_field_wrong(desk):
    verdict = desk.workspace.reconcile(desk.trader.sign(desk.claim() | {"subject": {"account": "none"}}))
    assert (verdict.score, {field.reason for field in verdict.fields}) == (1, {"not in the record"})
    assert desk.verify().verified


@pytest.mark.parametrize(
    ("minutes", "value", "status"),
    [
        (1, 1000.5, "CERTIFIED"),
        (1, 5, "SUSPENSION_PENDING_APPROVAL"),
        (60, 1000.5, "CERTIFIED"),
        (60, 5, "UNVERIFIED"),
    ],
)
def test_an_unverified_claim_may_be_sent_again(any_desk, minutes, value, status):
    envelope = any_desk.trader.sign(any_desk.claim(value=value))
    any_desk.change_books("alter table accounts rename to away")
    first = any_desk.workspace.reconcile(envelope)
    assert (first.status, first.passed, first.request) == ("UNVERIFIED", False, None)
    any_desk.change_books("alter table away rename to accounts")
    any_desk.move_clock(minutes=minutes)
    assert any_desk.workspace.reconcile(envelope).status == status
    assert any_desk.verify().verified


def test_a_value_that_was_last_validated_is_stale(any_desk):
    certified = any_desk.reconcile()
    any_desk.change_books("update accounts set value = 2000.0, owner = 'Tax'")
    any_desk.reconcile(value=2000, owner="Tax", note="old")  # LOGGED, so it is no snapshot.
    verdict = any_desk.reconcile(owner="Nobody")
    assert {field.path: field.reason for field in verdict.wrong} == {"value": "stale", "owner": "differs"}
    assert any_desk.workspace.entry(verdict.entry).body["snapshot"]["entry"] == certified.entry
    assert any_desk.verify().verified


@pytest.mark.parametrize(
    ("settle", "status", "left"), [(0, "SUSPENSION_PENDING_APPROVAL", 3), (100, "CERTIFIED", 1)]
)
def test_settle_reads_a_lagging_source_again(desk, settle, status, left):
    records = [{"n": 1}, {"n": 1}, {"n": 2}, {"n": 3}]
    desk.put_profile(f'name = "lag"\nsettle = {settle}\n[source]\nconnection = "lag"')
    with tieout.open(desk.folder, connections={"lag": lambda subject: records.pop(0)}) as workspace:
        assert workspace.reconcile(desk.trader.sign({"profile": "lag", "state": {"n": 2}})).status == status
    assert len(records) == left


def test_a_field_that_stays_wrong_is_wrong_once_settled(desk):
    desk.put_profile(f"settle = 0.1\n{PROFILE}")
    assert desk.reconcile(value=5).status == "SUSPENSION_PENDING_APPROVAL"


def test_a_suspension_during_the_read_rejects_the_claim(any_desk, monkeypatch):
    request, examine = any_desk.reconcile(value=5).request, examination.examine

    def suspend_meanwhile(*args):
        any_desk.workspace.approve(request, reviewer=any_desk.risk, reason="Wrong.")
        return examine(*args)

    monkeypatch.setattr(examination, "examine", suspend_meanwhile)
    assert any_desk.reconcile().reason == "trader is suspended"


def test_a_batch_answers_in_order(any_desk):
    sign, claim = any_desk.trader.sign, any_desk.claim
    twin = sign(claim())
    batch = [
        twin,
        {},
        sign(claim(value=1)),
        twin,
        sign(claim(value=2)),
        sign(claim(), id="x"),
        sign(claim(note=""), id="x"),
    ]
    verdicts = any_desk.workspace.reconcile_many(batch)
    assert [verdict.status[:4] for verdict in verdicts] == [
        "CERT",
        "REJE",
        "SUSP",
        "CERT",
        "SUSP",
        "CERT",
        "REJE",
    ]
    assert verdicts[0] == verdicts[3]
    assert any_desk.workspace.request(verdicts[4].request).entries == [verdicts[2].entry, verdicts[4].entry]
    assert any_desk.workspace.reconcile_many([]) == []
    assert any_desk.verify().verified


def test_own_records_are_sources(any_desk):
    any_desk.put_profile('name = "standing"\n[source]\nconnection = "tieout:agents"')
    any_desk.put_profile('name = "last"\n[source]\nconnection = "tieout:snapshots"\nprofile = "account"')

    def status(profile, subject, state):
        claim = {"profile": profile, "subject": subject, "state": state}
        return any_desk.workspace.reconcile(any_desk.research.sign(claim)).status

    assert status("last", {"account": "A-1"}, {"value": 1000.5}) == "UNVERIFIED"
    any_desk.reconcile()
    any_desk.change_books("update accounts set value = 0")
    any_desk.suspend_trader()
    assert status("last", {"account": "A-1"}, {"value": 1000.5}) == "CERTIFIED"
    assert (
        status("standing", {"agent": "trader"}, {"status": "SUSPENDED", "claims": {"CERTIFIED": 1}})
        == "CERTIFIED"
    )
    assert status("standing", {"agent": "trader"}, {"status": "ACTIVE"}) == "SUSPENSION_PENDING_APPROVAL"


def test_no_secret_or_private_key_enters_the_database(tmp_path, monkeypatch):
    monkeypatch.setenv("FEED_TOKEN", "s3cret-token")
    answers = [(200, b'{"n": 1}'), (401, b"s3cret-token")]
    with serve(lambda request: answers.pop(0)) as (address, seen):
        desk = Desk(tmp_path, settings=f'connections.feed = "http://{address}/?key=${{FEED_TOKEN}}"')
        desk.put_profile('name = "feed"\n[source]\nconnection = "feed"')
        claim = {"profile": "feed", "state": {"n": 1}}
        assert [desk.workspace.reconcile(desk.trader.sign(claim)).status for _ in "12"] == [
            "CERTIFIED",
            "UNVERIFIED",
        ]
    assert seen[0].path == "/?key=s3cret-token"
    stored = b"".join(path.read_bytes() for path in tmp_path.glob(".tieout/tieout.db*"))
    stored += repr([desk.workspace.entry(index) for index in range(size(desk))]).encode()
    desk.workspace.close()
    key_files = list(tmp_path.rglob("*.key"))
    assert [path.stat().st_mode & 0o777 for path in key_files] == [0o600] * 6
    for secret in ["s3cret-token", *(json.loads(path.read_text())["private_key"] for path in key_files)]:
        assert secret.encode() not in stored


def test_awkward_text_is_stored_whole(any_desk):
    text = "nul\x00 \x1b[31m '); drop table entries;-- \u202e 😀"
    claim = any_desk.claim(**{text: text})
    verdict = any_desk.workspace.reconcile(any_desk.trader.sign(claim))
    assert any_desk.workspace.entry(verdict.entry).verdict.wrong[0].claim == text
    assert any_desk.workspace.reconcile(any_desk.trader.sign(claim | {"profile": text})).status == "REJECTED"
    assert any_desk.verify().verified
