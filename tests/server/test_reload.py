"""SIGHUP, and the metrics of policies."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import tieout
from support.policies import call, outcome, write_policy
from support.served import Served, ServerProcess
from tieout.workspace.access import tokens


def budget(limit):
    return f'budget = [{{ id = "budget", tools = ["pay"], sum = "amount", limit = {limit} }}]'


@pytest.fixture
def server(desk, tmp_path):
    with ServerProcess(desk.config, tmp_path / "log") as running:
        yield running


@pytest.fixture
def remote(desk, server):
    with tieout.connect(server.url, tokens.add(desk.runtime, "ops", "admin")[1], retries=0) as connected:
        yield connected


def hang_up(server, expected):
    """Gives the log's next line with that message."""

    def lines():
        return [line for line in server.log.read_text().split("\n")[:-1] if f'"{expected}"' in line]

    before, deadline = len(lines()), time.monotonic() + 60
    server.process.send_signal(signal.SIGHUP)
    while len(lines()) == before:
        assert time.monotonic() < deadline and server.process.poll() is None
        time.sleep(0.05)
    return json.loads(lines()[before])


def test_a_reload_keeps_what_was_spent_and_a_broken_policy_changes_nothing(desk, server, remote):
    conversation = remote.gate("payments").conversation("c", agent="trader")

    def pays(*amounts):
        return [conversation.check(call("pay", amount=amount)).allowed for amount in amounts]

    assert pays(80, 30) == [True, False]
    write_policy(desk.folder / "payments", budget(150))
    digest = hang_up(server, "policy reloaded")["digest"]
    assert pays(71, 30) == [False, True]

    write_policy(desk.folder / "payments", budget('"lots"'))
    assert "policy.toml:1" in hang_up(server, "policy not reloaded")["cause"]
    desk.config.write_text("policies = [")
    assert "tieout.toml" in hang_up(server, "policies not reloaded")["cause"]
    assert pays(41, 40) == [False, True]
    metrics = httpx.get(f"{server.url}/metrics").text
    assert 'tieout_policy_reload_failed{policy="payments"} 1.0' in metrics and digest in metrics


def test_a_reload_takes_up_a_new_name_and_drops_an_old_one(desk, server, remote):
    desk.config.write_text(desk.config.read_text().replace("policies.payments", "policies.refunds"))
    assert hang_up(server, "policy reloaded")["policy"] == "refunds"
    assert remote.gate("refunds").check({"agent": "trader", "text": "urgent"}).verdict == "review"
    with pytest.raises(tieout.InputError, match="no name under"):
        remote.gate("payments").check({"agent": "trader", "text": "urgent"})


def test_a_reload_under_load_loses_no_request(desk, server, remote):
    gate, stop = remote.gate("payments"), threading.Event()

    def work(name):
        conversation, decisions = gate.conversation(name, agent="trader"), []
        while not stop.is_set():
            decisions.append(conversation.check(call("pay", amount=0)))
        return decisions

    with ThreadPoolExecutor(4) as pool:
        working = pool.map(work, "abcd")
        try:
            for limit in range(200, 206):
                write_policy(desk.folder / "payments", budget(limit))
                hang_up(server, "policy reloaded")
                gate.check(call("pay", amount=0) | {"agent": "research"})
        finally:
            stop.set()
        decisions = [decision for some in working for decision in some]
    assert {outcome(decision) for decision in decisions} == {"allow"}
    assert len({decision.policy for decision in decisions}) > 2
    stored = [desk.workspace.entry(decision.entry).kind for decision in decisions]
    assert stored == ["gate"] * len({decision.entry for decision in decisions})


def test_findings_are_counted_by_policy_and_rule_and_tell_nothing_of_an_action(desk, opa):
    rego = 'deny contains {"rule": input.args.to, "message": "No."} if input.args.to'
    write_policy(
        desk.folder / "payments",
        'hazard = [{ id = "trial", phrases = ["free"], shadow = true }]',
        policy=f"allow := true\n{rego}",
    )
    with Served(desk.workspace) as served:
        conversation = served.connect("trader").gate("payments").conversation()
        for name in ("Ada", "Grace"):
            conversation.check(call("pay", to=name) | {"text": "It is free, quite free."})
        metrics = served.http().get("/metrics").text
    assert {line for line in metrics.splitlines() if line.startswith("tieout_gate_findings_total")} == {
        f'tieout_gate_findings_total{{policy="payments",{labels},unchecked="false",verdict="deny"}} 2.0'
        for labels in ('rule="trial",shadow="true"', 'rule="policy.rego:3",shadow="false"')
    }
