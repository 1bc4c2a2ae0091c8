"""Requests that share a commit are answered as if each had had its own."""

import asyncio
import datetime as dt
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial

import pytest

import tieout
from support.desk import Desk
from support.policies import write_policy
from support.served import Served
from tieout.environment.kept_connections import Transaction
from tieout.errors import NotAuthenticatedError
from tieout.server import batches
from tieout.store import tokens as stored_tokens
from tieout.workspace.access import tokens

POLICY = """
hazard = [{ id = "urgent", phrases = ["urgent"], verdict = "review" }]
budget = [{ id = "all", sum = "amount", limit = 30, per = "all" }]
"""
PAY = {"agent": "trader", "tool": "pay", "args": {"amount": 10}}


@pytest.fixture
def desk(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(batches, "_LONGEST_SECONDS", 600)
    write_policy(tmp_path / "payments", POLICY)
    made = Desk(tmp_path, database_url, 'policies.payments = "payments"\n')
    with made.workspace:
        yield made


def together(desk, *works):
    async def run():
        queue = batches.Batches(desk.runtime.database)
        try:
            return await asyncio.gather(*map(queue.run, works), return_exceptions=True)
        finally:
            queue.close()

    return asyncio.run(run())


def stored(desk):
    """Through another connection, in another thread, as a second server would see it."""
    with ThreadPoolExecutor(1) as other:
        return len(other.submit(desk.workspace.entries, kind="gate").result())


def test_a_batch_has_one_commit_and_each_decision_sees_those_before_it(desk):
    pay, seen = partial(desk.workspace.gate("payments").check, PAY), []

    def look():
        with desk.runtime.reading() as view:
            seen.append(view.head.size)
        with ThreadPoolExecutor(1) as other:
            seen.append(other.submit(size).result())
        return "looked"

    def size():
        with desk.runtime.reading() as view:
            return view.head.size

    before = size()
    *decisions, _ = together(desk, pay, pay, pay, pay, look)
    assert [decision.verdict for decision in decisions] == ["allow", "allow", "allow", "deny"]
    assert seen == [before + 4, before]
    assert desk.verify().entries["gate"] == 4


@pytest.mark.parametrize("fault", ["input", "database", "caught", "panic"])
def test_one_request_that_fails_costs_the_others_nothing(desk, fault):
    gate = desk.workspace.gate("payments")

    def half_a_write():
        with desk.runtime.database.writing() as db:
            db.exec_driver_sql("delete from tallies")
            db.exec_driver_sql("delete from entries")

    def fail():
        if fault == "input":
            gate.check({})
        if fault == "panic":
            raise type("Panic", (BaseException,), {})
        with suppress(Exception) if fault == "caught" else nullcontext():
            half_a_write()
        return "caught"

    pay = partial(gate.check, PAY)
    first, failed, last = together(desk, pay, fail, pay)
    assert first.allowed and last.allowed and isinstance(failed, BaseException)
    assert [gate.check(PAY).verdict for _ in range(2)] == ["allow", "deny"]
    assert desk.verify().entries["gate"] == 4


def test_when_the_commit_fails_no_request_is_answered_or_run_again(desk, monkeypatch):
    gate, runs, end = desk.workspace.gate("payments"), [], Transaction.__exit__

    def lose_the_commit(transaction, failure, *_):
        end(transaction, OSError if runs else failure)
        if runs:
            raise desk.runtime.database._faults[1]("disk I/O error")

    def pay():
        runs.append(gate.check(PAY))
        return runs[-1]

    monkeypatch.setattr(Transaction, "__exit__", lose_the_commit)
    outcomes = together(desk, pay, pay)
    monkeypatch.undo()
    assert len(runs) == 2 and all(isinstance(each, tieout.UnavailableError) for each in outcomes)
    assert stored(desk) == 0
    assert [gate.check(PAY).verdict for _ in range(4)] == ["allow", "allow", "allow", "deny"]
    assert desk.verify().entries["gate"] == 4


def test_reviewers_are_told_only_once_the_request_is_stored(desk):
    seen = []
    desk.runtime.on_notice = lambda: seen.append(len(desk.workspace.requests()))
    hold = partial(desk.workspace.gate("payments").check, PAY | {"text": "urgent"})
    held, early = together(desk, hold, lambda: list(seen))
    assert held.verdict == "review" and early == [] and seen == [1]


def test_many_clients_spend_a_limit_exactly_and_are_counted_once(desk):
    with Served(desk.workspace) as served:
        http = served.http("operator", "admin")

        def ask(number):
            action = {"agent": "trader", "tool": "pay", "args": {"amount": 1}} if number % 7 else {}
            answer = http.post("/v1/gates/payments/check", json={"action": action})
            return answer.json().get("verdict", answer.status_code)

        with ThreadPoolExecutor(8) as clients:
            assert Counter(clients.map(ask, range(70))) == {"allow": 30, "deny": 30, 400: 10}
        metrics = http.get("/metrics").text
    assert 'tieout_gate_decisions_total{verdict="allow"} 30.0' in metrics
    assert desk.verify().entries["gate"] == 60


def test_a_token_that_was_just_used_ends_as_soon_as_it_is_revoked(desk):
    with Served(desk.workspace) as served:
        http = served.http("operator", "admin")
        post = partial(http.post, "/v1/gates/payments/check", json={"action": PAY})
        assert [post().status_code for _ in range(2)] == [200, 200]
        tokens.revoke(desk.runtime, http.headers["authorization"].split()[1], "leaked")
        assert [post().status_code for _ in range(2)] == [401, 401]
    assert stored(desk) == 2


def test_a_known_token_is_not_read_again_until_something_other_than_a_decision_is_recorded(desk, monkeypatch):
    secret, reads, find = tokens.add(desk.runtime, "operator", "admin")[1], [], stored_tokens.find
    monkeypatch.setattr(stored_tokens, "find", lambda *given: reads.append(given) or find(*given))
    admit = partial(tokens.authenticate, desk.runtime, secret)
    pay = partial(desk.workspace.gate("payments").check, PAY)
    assert together(desk, admit, pay, admit, pay, admit)[-1].name == admit().name == "operator"
    assert len(reads) == 1
    *_, refused = together(desk, pay, partial(tokens.revoke, desk.runtime, secret, "leaked"), pay, admit)
    assert isinstance(refused, NotAuthenticatedError)


def test_a_known_token_ends_when_another_process_revokes_it_between_decisions(desk):
    secret, gate = tokens.add(desk.runtime, "operator", "admin")[1], desk.workspace.gate("payments")
    tokens.authenticate(desk.runtime, secret)
    gate.check(PAY)
    with tieout.open(desk.config) as other:
        tokens.revoke(other._runtime, secret, "leaked")
    gate.check(PAY)
    with pytest.raises(NotAuthenticatedError, match="revoked"):
        tokens.authenticate(desk.runtime, secret)


def test_a_known_token_still_expires(desk):
    secret = tokens.add(desk.runtime, "operator", "admin", lifetime=dt.timedelta(hours=1))[1]
    tokens.authenticate(desk.runtime, secret)
    desk.runtime.clock = lambda: dt.datetime.now(dt.UTC) + dt.timedelta(hours=2)
    with pytest.raises(NotAuthenticatedError, match="expired"):
        tokens.authenticate(desk.runtime, secret)


def test_a_request_that_is_given_up_holds_up_no_other(desk):
    async def run():
        queue = batches.Batches(desk.runtime.database)
        first, second = (asyncio.create_task(queue.run(lambda: "done")) for _ in range(2))
        await asyncio.sleep(0)
        first.cancel()
        answers = [await second, await queue.run(lambda: "later")]
        queue.close()
        return answers

    assert asyncio.run(run()) == ["done", "later"]


def test_an_answer_without_a_body_is_sent_and_so_is_the_last_of_a_connection(desk):
    with Served(desk.workspace) as served:
        assert served.http().head("/healthz").status_code == 200
        with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), 60) as link:
            link.sendall(b"GET /healthz HTTP/1.1\r\n\r\nHEAD /healthz HTTP/1.1\r\nconnection: close\r\n\r\n")
            first, second = link.makefile("rb").read().split(b'{"status":"alive"}')
    assert all(each.startswith(b"HTTP/1.1 200") and each.endswith(b"\r\n\r\n") for each in (first, second))


@pytest.mark.parametrize("opening", [b"GET /", b"GET / HTTP/1.1\r\nx: "])
def test_headers_without_an_end_are_cut_off(desk, opening):
    with Served(desk.workspace) as served:
        with socket.create_connection(("127.0.0.1", int(served.url.rpartition(":")[2])), 60) as link:
            link.sendall(opening + b"a" * 66_000)
            assert b"larger than the limit" in link.recv(1000)
        assert served.http().get("/healthz").status_code == 200
