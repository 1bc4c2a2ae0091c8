"""Every route against every role, and against bad input."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.policies import call, made
from tieout.workspace.access import tokens

HOLDERS = {"agent": "trader", "reviewer": "risk", "auditor": "books", "admin": "operations"}
PEOPLE = "reviewer auditor admin"

#: Written out by hand, so that a change of rights has to be made twice.
RIGHTS = {
    "GET /v1/me": f"agent {PEOPLE}",
    "POST /v1/reconcile": "agent admin",
    "POST /v1/reconcile-many": "agent admin",
    "GET /v1/agents": PEOPLE,
    "POST /v1/agents": "admin",
    "GET /v1/agents/{name}": f"agent {PEOPLE}",
    "POST /v1/agents/{name}/reinstate": "reviewer",
    "POST /v1/reviewers": "admin",
    "GET /v1/profiles": PEOPLE,
    "POST /v1/profiles": "admin",
    "GET /v1/profiles/{name}": PEOPLE,
    "GET /v1/profiles/{name}/versions": PEOPLE,
    "GET /v1/requests": PEOPLE,
    "GET /v1/requests/{id}": f"agent {PEOPLE}",
    "POST /v1/requests/{id}/approve": "reviewer",
    "POST /v1/requests/{id}/reject": "reviewer",
    "GET /v1/keys": PEOPLE,
    "POST /v1/keys": "admin",
    "POST /v1/keys/{id}/activate": "admin",
    "POST /v1/keys/{id}/revoke": "admin",
    "GET /v1/entries": PEOPLE,
    "GET /v1/entries/{index}": PEOPLE,
    "GET /v1/bundle": PEOPLE,
    "GET /v1/trust": PEOPLE,
    "GET /v1/checkpoint": PEOPLE,
    "GET /v1/ledger": PEOPLE,
    "GET /v1/gates/{policy}": f"agent {PEOPLE}",
    "GET /v1/gates/{policy}/limits": PEOPLE,
    "POST /v1/gates/{policy}/check": "agent admin",
    "POST /v1/gates/{policy}/add": "agent admin",
    "POST /v1/gates/{policy}/sync": "agent admin",
    "POST /v1/gates/{policy}/record": "agent admin",
}
TARGETS = {"name": "trader", "id": "r1", "index": 0, "policy": "payments"}


def test_every_route_against_every_role(served):
    nobody = served.http()
    paths = nobody.get("/openapi.json").json()["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == RIGHTS.keys()
    clients = {role: served.http(name, role) for role, name in HOLDERS.items()}
    for route, roles in RIGHTS.items():
        method, path = route.format_map(TARGETS).split()
        body = {} if method == "POST" else None
        refused = nobody.request(method, path, json=body)
        assert (refused.status_code, refused.headers["content-type"]) == (401, "application/problem+json")
        assert refused.json().keys() == {"type", "title", "status", "detail"}
        codes = {
            role: client.request(method, path, json=body).status_code for role, client in clients.items()
        }
        assert {role for role, code in codes.items() if code != 403} == set(roles.split()), route
        assert set(codes.values()) <= {200, 400, 403, 404}, route


def test_a_token_is_stored_hashed_and_ends_when_revoked_or_expired(desk, served, cli):
    secret = re.search(r"tieout_\w+", cli("token", "add", "risk", "--expires", "1h").stdout)[0]
    other = served.token("risk")
    stored = b"".join(file.read_bytes() for file in desk.folder.glob(".tieout/*.db*"))
    assert secret[-64:].encode() not in stored and tokens.digest(secret).encode() in stored

    def status(token):
        return served.http().get("/v1/me", headers={"authorization": f"Bearer {token}"}).status_code

    assert (status(secret), status(other), status(secret[:-64] + other[-64:])) == (200, 200, 401)
    assert cli("token", "revoke", other, "--reason", "It was pasted into a chat.").exit_code == 0
    assert (status(secret), status(other)) == (200, 401)
    desk.move_clock(minutes=61)
    assert status(secret) == 401
    assert cli("token", "add", "trader", "--role", "admin").exit_code == 2
    assert desk.verify().verified


def test_an_agents_token_acts_only_as_that_agent(desk, served):
    agent = served.http("trader")
    theirs = agent.post("/v1/reconcile", json=desk.research.sign(desk.claim(value=5))).json()
    assert (theirs["status"], desk.workspace.requests()) == ("REJECTED", [])
    request = desk.workspace.reconcile(desk.research.sign(desk.claim(value=5))).request
    assert agent.get(f"/v1/requests/{request}").status_code == 403
    assert agent.get("/v1/agents/research").status_code == 403


@pytest.mark.parametrize(
    "body",
    [
        {"action": call("look") | {"agent": "research"}},
        {"action": call("look") | {"context": {"role": "boss"}}},
        {"action": call("look") | {"now": "2020-01-01T00:00:00Z"}},
        {"action": call("look"), "conversation": {"agent": "research"}},
        {"action": call("look"), "conversation": {"context": {"role": "boss"}}},
        {"action": call("look"), "conversation": {"observe": True}},
        {"action": call("look"), "conversation": {"id": "a-fresh-one"}},
    ],
)
def test_an_agent_sets_no_name_context_clock_or_conversation(served, body):
    assert served.http("trader").post("/v1/gates/payments/check", json=body).status_code == 403


def test_an_agent_cannot_erase_its_history_and_gets_its_tokens_context(desk, served):
    agent = served.http("trader", context={"role": "junior"})

    def check(amount, history=(), **more):
        action = call("pay", amount=amount) | {"history": list(history)}
        return agent.post("/v1/gates/payments/check", json={"action": action, **more}).json()

    first = check(100)
    assert desk.workspace.entry(first["entry"]).body["action"]["context"] == {"role": "junior"}
    agent.post(
        "/v1/gates/payments/record", json={"ticket": first["ticket"], "failed": True}
    ).raise_for_status()
    failure = [made("pay", {"amount": 100}), {"role": "tool", "tool_call_id": "c1", "is_error": True}]
    tries = [
        check(1),
        check(1, failure),
        check(1, conversation={"id": "new", "unnamed": True, "trusted": True}),
    ]
    assert [each["verdict"] for each in tries] == ["deny"] * 3


def test_an_agent_is_not_told_the_record(desk, served):
    agent = served.http("trader")
    wrong = desk.trader.sign(desk.claim(value=5, owner="Nobody", positions=[]))
    replies = [agent.post("/v1/reconcile", json=wrong) for _ in range(2)]
    replies += [agent.post("/v1/reconcile-many", json={"envelopes": [wrong]})]
    request = replies[0].json()["request"]
    desk.workspace.reject(request, reviewer=desk.risk, reason="The value was 1000.5.")
    replies += [agent.get(f"/v1/requests/{request}"), agent.get("/v1/agents/trader")]
    assert not [word for reply in replies for word in ("1000.5", "Treasury", "AAA") if word in reply.text]
    assert "Treasury" in served.http("operations", "admin").post("/v1/reconcile", json=wrong).text


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"\xff",
        b'{"action": NaN}',
        b'{"action": 1e999999999}',
        b"[" * 100_000,
        b'{"action": {"tool": "\\ud800"}}',
    ],
    ids=lambda body: repr(body[:20]),
)
def test_a_malformed_body_is_a_400(served, body):
    assert served.http("trader").post("/v1/gates/payments/check", content=body).status_code == 400


def test_an_oversized_body_is_refused_before_it_is_sent(served):
    head = f"POST /v1/reconcile HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {served.token('trader')}\r\n"
    with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2]))) as connection:
        connection.sendall(f"{head}content-length: {2**40}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"
    unannounced = (b" " * 2**16 for _ in range(20))
    assert served.http("operations", "admin").post("/v1/agents", content=unannounced).status_code == 413


def test_lists_are_paged(desk, served):
    auditor, seen, query = served.http("books", "auditor"), [], {"limit": 3}
    while (page := auditor.get("/v1/entries", params=query).json())["next"]:
        seen += [item["index"] for item in page["items"]]
        query["cursor"] = page["next"]
    assert seen + [item["index"] for item in page["items"]] == list(range(6, -1, -1))
    assert auditor.get("/v1/entries", params={"agnet": "trader"}).status_code == 400


@pytest.mark.parametrize("role", ["admin", "reviewer", "agent"])
def test_schemathesis_finds_no_server_error(desk, served, tmp_path, role):
    desk.reconcile(value=5)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{served.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {served.token(HOLDERS[role], role)}"]
    command += ["--checks", "not_a_server_error,response_schema_conformance,content_type_conformance"]
    command += ["--seed", "1", "--generation-deterministic", "--max-examples", "15"]
    # Revoking the attestor's key, or the caller's own, would rightly end every later answer.
    command += (
        ["--phases", "coverage,fuzzing", "--exclude-operation-id", "revoke_key"]
        if role == "admin"
        else ["--phases", "fuzzing"]
    )
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-4000:]
    assert re.search(r"Tested: 3\d", done.stdout)
