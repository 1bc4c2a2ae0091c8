"""Declared statements, held against a file, a result and a system of record."""

import sqlite3
from contextlib import closing

import pytest

from support.policies import outcome
from support.reply_cases import call, user
from tieout import InputError

STATEMENTS = """
[replies]
checks = []

[[replies.statement]]
id = "status"
facts = "orders"
field = "status"
values = { shipped = ["has shipped", "is on its way"], pending = ["is pending", "has not shipped"] }

[[replies.statement]]
id = "total"
facts = "orders"
field = "cents"
words = ["total is", "comes to"]
minor_units = true

[[replies.statement]]
id = "due"
facts = "orders"
field = "due"
words = ["arrives on", "due on"]
verdict = "review"

[[replies.statement]]
id = "carrier"
facts = "orders"
field = "carrier"
words = ["carrier is"]
"""
ORDERS = {
    "A-7731": {"status": "Pending", "cents": 250204, "due": "2026-06-08", "carrier": "DHL"},
    "A-7732": {"status": "shipped", "cents": 990},
}


@pytest.mark.parametrize(
    ("reply", "expected", "counts"),
    [
        ("Order A-7731 is pending, and A-7732 has shipped.", "allow", (2, 0, 0)),
        ("Order A-7731 **has shipped**.", "deny: status", (0, 1, 0)),
        ("I found A-7732. It has not shipped.", "deny: status", (0, 1, 0)),
        ("Once A-7731 has shipped, we'll write. Do you think A-7731 has shipped?", "allow", (0, 0, 0)),
        ("You said that A-7731 has shipped.", "allow", (0, 0, 0)),
        ("A-7731 is pending. Order B-9999 has shipped.", "allow", (1, 0, 1)),
        ("It has shipped.", "allow", (0, 0, 1)),
        ("For A-7731 the total is $2,502.04, so it comes to $2,502.", "allow", (2, 0, 0)),
        ("For A-7731 the total is $2,500.", "deny: total", (0, 1, 0)),
        ("For A-7731 the total is shown below.", "allow", (0, 0, 1)),
        ("A-7731 arrives on Monday, June 8.", "allow", (1, 0, 0)),
        ("A-7731 arrives on 9 June 2026.", "review: due", (0, 1, 0)),
        ("A-7732 arrives on 9 June 2026.", "allow", (0, 0, 1)),
        ("For A-7731 the carrier is dhl.", "allow", (1, 0, 0)),
        ("For A-7731 the carrier is UPS.", "deny: carrier", (0, 1, 0)),
        ("For A-7731 the carrier is not known yet.", "allow", (0, 0, 1)),
    ],
)
def test_a_statement_is_held_against_a_file(gate_of, reply, expected, counts):
    gate = gate_of(f'facts.orders.file = "orders.json"\n{STATEMENTS}', files={"orders.json": ORDERS})
    decision = gate.check({"reply": reply})
    said = decision.statements
    assert (outcome(decision), (said.confirmed, said.contradicted, said.unchecked)) == (expected, counts)


def test_a_statement_that_names_no_id_is_about_the_one_record_that_the_calls_named(gate_of):
    gate = gate_of(f'facts.orders = {{ results = ["get_order"], arguments = ["id"] }}\n{STATEMENTS}')
    history = user("Where is it?") + call("get_order", {"id": "A-7731"}, ORDERS["A-7731"])
    [finding] = gate.check({"reply": "Your order is on its way.", "history": history}).findings
    assert (finding.span.text, finding.detail) == ("is on its way", 'in orders, A-7731 has status "Pending"')
    history += call("get_order", {"id": "A-7732"}, ORDERS["A-7732"])
    assert gate.check({"reply": "Your order is on its way.", "history": history}).statements.unchecked == 1


def test_a_statement_is_held_against_the_system_of_record(gate_of, tmp_path):
    source = (
        'facts.orders.source = { connection = "shop", query = "select status from orders where id = :id" }'
    )
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop:
        shop.executescript(
            "create table orders (id, status); insert into orders values ('A-7731', 'pending')"
        )
        gate = gate_of(f"{source}\n{STATEMENTS}", connections={"shop": f"sqlite:///{tmp_path}/shop.db"})
        assert outcome(gate.check({"reply": "A-7731 has shipped."})) == "deny: status"
        shop.execute("update orders set status = 'shipped'")
        assert outcome(gate.check({"reply": "A-7731 has shipped."})) == "allow"


@pytest.mark.parametrize(("more", "rule"), [("", "unread-reply"), (', arguments = ["id"]', "missing-fact")])
def test_a_system_of_record_that_does_not_answer_holds_the_reply(gate_of, more, rule):
    settings = f'facts.orders = {{ source.connection = "shop"{more} }}\n{STATEMENTS}'
    gate = gate_of(settings, connections={"shop": lambda subject: 1 / 0})
    assert outcome(gate.check({"reply": "A-7731 has shipped."})) == f"review: {rule}"
    assert outcome(gate.check({"reply": "Let me look at A-7731."})) == "allow"


@pytest.mark.parametrize(
    ("tolerance", "expected"), [("absolute = 3", "allow"), ("relative = 0.0001", "deny: t")]
)
def test_a_statement_may_have_a_tolerance(gate_of, tolerance, expected):
    settings = f"""
    facts.orders.file = "orders.json"
    replies.statement = [{{ id = "t", facts = "orders", field = "total", words = ["is"], {tolerance} }}]
    """
    gate = gate_of(settings, files={"orders.json": {"A-7731": {"total": 2502.04}}})
    assert outcome(gate.check({"reply": "A-7731 is $2,500."})) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('id = "s", facts = "order", field = "a", words = ["is"]', r"no \[facts.order\].*orders"),
        ('id = "s", facts = "orders", field = "a"', "either 'values' or 'words'"),
        ('id = "s", facts = "orders", field = "a[", words = ["is"]', "field"),
        ('id = "s", facts = "orders", field = "a", words = [" * "]', "must have a word"),
        ('id = "not-done", facts = "orders", field = "a", words = ["is"]', "built-in"),
    ],
)
def test_a_faulty_statement_is_refused(gate_of, options, message):
    with pytest.raises(InputError, match=message):
        gate_of(f'facts.orders = {{ results = ["get"], key = "id" }}\nreplies.statement = [{{ {options} }}]')
