"""`tieout.connect` has the methods and results of `tieout.open`, and no retry takes effect twice."""

import inspect
import socket
import subprocess
import sys

import httpx
import pytest

import tieout
from support.policies import call
from tieout.client.remote import RemoteWorkspace
from tieout.errors import ConflictError, NotFoundError, NotPermittedError


def test_every_method_is_there_with_the_same_signature():
    for name, method in vars(tieout.Workspace).items():
        if not name.startswith("_"):
            assert inspect.signature(vars(RemoteWorkspace)[name]) == inspect.signature(method), name


def test_results_equal_the_local_ones(desk, served, tmp_path):
    local, remote = desk.workspace, served.connect("operations", "admin")
    envelope = desk.trader.sign(desk.claim(value=5))
    verdict = remote.reconcile(envelope)
    assert [verdict] == [local.reconcile(envelope)] == remote.reconcile_many([envelope])
    for method, *arguments in [
        ("agents",),
        ("agent", "trader"),
        ("profiles",),
        ("profile", "account", 1),
        ("profile_history", "account"),
        ("requests",),
        ("request", verdict.request),
        ("keys",),
        ("entries",),
        ("entry", verdict.entry),
        ("bundle", verdict.entry),
        ("trust",),
        ("checkpoint",),
    ]:
        assert getattr(remote, method)(*arguments) == getattr(local, method)(*arguments), method
    assert remote.export_ledger(tmp_path / "remote.jsonl") == verdict.entry + 1
    assert (tmp_path / "remote.jsonl").read_bytes() == desk.export().read_bytes()
    assert remote.gate("payments").rules == local.gate("payments").rules


def test_keys_and_profiles_are_managed_from_afar(desk, served, tmp_path):
    remote = served.connect("operations", "admin")
    remote.add_agent("newcomer", tmp_path / "first.key")
    assert remote.agent(remote.add_agent("gated-only").name).status == "ACTIVE"
    pending = remote.rotate_key("newcomer", tmp_path / "second.key", pending=True)
    assert remote.activate_key(pending.id).state == "active"
    assert remote.reconcile(tieout.Signer.load(tmp_path / "second.key").sign(desk.claim())).passed
    assert remote.revoke_key(pending.id, reason="It leaked.").state == "revoked"
    assert remote.put_profile(tieout.Profile.parse(remote.profile("account").text + "\n#")).version == 2
    with pytest.raises(ConflictError):
        remote.add_reviewer("newcomer", tmp_path / "third.key")
    assert not (tmp_path / "third.key").exists()
    with pytest.raises(NotFoundError):
        remote.agent("../keys")


def test_a_decision_records_how_its_reviewer_was_authenticated(desk, served):
    remote, request = served.connect("risk"), desk.reconcile(value=5).request
    with pytest.raises(NotPermittedError):
        remote.approve(request, reviewer=desk.audit, reason="It is another's key.")
    decided = remote.approve(request, reviewer=desk.risk, reason="It misstated the value.")
    assert desk.workspace.entry(decided.decided_entry).body["method"] == "key"
    body = {"request": request, "reason": "It is mended."}
    served.http("audit").post("/v1/agents/trader/reinstate", json=body).raise_for_status()
    review = desk.workspace.entry(desk.workspace.entries(limit=1)[0].index).body
    assert (review["method"], review["ruling"]["reviewer"]) == ("token", "audit")
    assert desk.verify().verified


def test_a_guarded_tool_is_held_then_approved(desk, served):
    pay = (
        served.connect("trader")
        .gate("payments")
        .conversation()
        .guard(lambda amount, note: "paid", name="pay")
    )
    with pytest.raises(tieout.Blocked) as held:
        pay(60, "urgent")
    desk.workspace.approve(held.value.decision.request, reviewer=desk.risk, reason="It is due today.")
    assert pay(60, "urgent") == "paid"
    with pytest.raises(tieout.Blocked, match="budget"):
        pay(60, "")


def test_a_lost_answer_is_asked_for_again_and_nothing_happens_twice(desk, served, monkeypatch, tmp_path):
    agent, reviewer, admin = served.connect("trader"), served.connect("risk"), served.connect("it", "admin")
    chat, send, lost = agent.gate("payments").conversation(), httpx.Client.send, []

    def lose_each_first_answer(client, request, **options):
        response = send(client, request, **options)
        if request.method == "POST" and request not in lost:
            lost.append(request)
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", lose_each_first_answer)
    before = desk.workspace.entries(limit=1)[0].index
    assert chat.check(call("pay", amount=60))
    request = agent.reconcile(desk.trader.sign(desk.claim(value=5))).request
    assert (
        reviewer.approve(request, reviewer=desk.risk, reason="It misstated the value.").status == "approved"
    )
    assert reviewer.reinstate("trader", reviewer=desk.risk, reason="It is mended.").status == "ACTIVE"
    admin.add_agent("newcomer", tmp_path / "new.key")
    assert desk.workspace.entries(limit=1)[0].index - before == len(lost) == 5


def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        remote = tieout.connect(f"http://127.0.0.1:{closed.getsockname()[1]}", "token", retries=1)
        with remote, pytest.raises(tieout.UnavailableError, match="cannot be reached"):
            remote.agents()


def test_the_client_loads_no_database_code():
    program = "import sys, tieout, tieout.client.gate; tieout.connect; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_decision_over_the_api_can_state_what_it_saw(desk, served):
    first, later = desk.reconcile(value=1000.55), desk.reconcile(value=9_000_000)
    body = {"reason": "Rounding.", "seen": first.entry}
    assert served.http("risk").post(f"/v1/requests/{first.request}/reject", json=body).status_code == 409
    remote = served.connect("risk")
    with pytest.raises(tieout.InputError, match="nothing was decided"):
        remote.reject(first.request, reviewer=desk.risk, **body)
    decided = remote.approve(first.request, reviewer=desk.risk, reason="Millions.", seen=later.entry)
    assert remote.entry(decided.decided_entry).body["ruling"]["seen"] == later.entry
    assert desk.verify().verified
