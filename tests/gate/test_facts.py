"""Layer 3: linking entities, and facts from files, sources and earlier results."""

import sqlite3
from contextlib import closing

import pytest

from support.policies import answered, call, made, outcome
from tieout import InputError

FLOWN = """
deny contains {"rule": "flown"} if {
    input.tool == "cancel"
    some flight in input.facts.bookings[input.args.booking].flights
    input.facts.flights[flight].status == "landed"
}
"""
BOOKINGS = {"B1": {"flights": ["F1", "F2"]}, "B2": {"flights": ["F2"]}, "B3": {"flights": ["F9"]}}
FLIGHTS = {"F1": {"status": "landed"}, "F2": {"status": "scheduled"}}
SHIPPED = 'deny contains {"rule": "shipped"} if input.facts.orders[input.args.id].status == "shipped"'


def test_entities_are_linked_by_id_or_alias_and_never_invented(gate_of):
    graph = {"entities": {"ACME": {"aliases": ["Acme Tools"]}, "OX": {}}, "relations": []}
    logic = 'deny contains {"rule": id} if some id, _ in input.entities'
    gate = gate_of('facts.file = "graph.json"', logic=logic, files={"graph.json": graph})
    assert outcome(gate.check({"text": "Buy acme-tools, not a box."})) == "deny: ACME"
    assert outcome(gate.check(call("buy", symbols=["ox", "NONE"]))) == "deny: OX"


@pytest.mark.parametrize(
    "logic",
    [
        'deny contains {"rule": "OX"} if input[concat("", ["enti", "ties"])].OX',
        'deny contains {"rule": "OX"} if { some part in input; part.OX }',
        'import input as action\ndeny contains {"rule": "OX"} if action[_].OX',
    ],
)
def test_rego_gets_the_entities_though_it_does_not_name_them(gate_of, logic):
    gate = gate_of('facts.file = "graph.json"', logic=logic, files={"graph.json": {"OX": {}}})
    assert outcome(gate.check(call("buy", symbol="ox"))) == "deny: OX"


def test_relations_reach_through_the_graph(trading):
    order = call("place_order", symbol="QRRY", side="buy", value=5) | {"context": {"role": "analyst"}}
    assert "obsidian-trust is restricted." in trading.check(order).reason


@pytest.mark.parametrize(
    ("booking", "expected"),
    [("B1", "deny: flown"), ("B2", "allow"), ("B3", "review: missing-fact"), ("B9", "review: missing-fact")],
)
def test_only_a_booking_none_of_whose_flights_has_flown_is_cancelled(gate_of, booking, expected):
    settings = """
    facts.bookings = { file = "bookings.json", arguments = ["booking"], refers."flights[*]" = "flights" }
    facts.flights.file = "flights.json"
    """
    gate = gate_of(settings, logic=FLOWN, files={"bookings.json": BOOKINGS, "flights.json": FLIGHTS})
    assert outcome(gate.check(call("cancel", booking=booking))) == expected


def test_a_fact_is_looked_up_in_a_database_for_each_decision(gate_of, tmp_path):
    settings = """
    [facts.orders]
    arguments = ["id"]
    source = { connection = "shop", query = "select status from orders where id = :id" }
    """
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as shop:
        shop.executescript("create table orders (id, status); insert into orders values ('A', 'open')")
        gate = gate_of(settings, logic=SHIPPED, connections={"shop": f"sqlite:///{tmp_path}/shop.db"})
        assert outcome(gate.check(call("cancel", id="A"))) == "allow"
        assert outcome(gate.check(call("cancel", id="' or ''='"))) == "review: missing-fact"
        shop.execute("update orders set status = 'shipped'")
        assert outcome(gate.check(call("cancel", id="A"))) == "deny: shipped"


@pytest.mark.parametrize("connections", [None, {"shop": lambda subject: 1 / 0}, {"shop": lambda subject: 5}])
def test_a_fact_that_cannot_be_had_never_allows(gate_of, connections):
    settings = 'facts.orders = { arguments = ["id"], source.connection = "shop" }'
    decision = gate_of(settings, logic=SHIPPED, connections=connections).check(call("cancel", id="A"))
    assert outcome(decision) == "review: missing-fact"
    assert decision.findings[0].unchecked


def test_facts_are_learned_from_results_and_the_latest_counts(gate_of):
    settings = 'facts.orders = { results = ["get"], arguments = ["id"], tools = ["cancel"] }'
    gate = gate_of(settings, logic=SHIPPED)

    def after(*statuses):
        history = [m for s in statuses for m in (made("get", {"id": "A"}), answered({"status": s}))]
        return outcome(gate.check(call("cancel", id="A") | {"history": history}))

    assert after() == "review: missing-fact"
    assert after("open") == "allow"
    assert after("open", "shipped") == "deny: shipped"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, r"policy\.toml:1.*there is no file"),
        ({"orders.json": '{"A": '}, r"orders\.json"),
        ({"orders.json": {"A": 5}}, r"orders\.json: A: a record must be an object"),
    ],
)
def test_a_bad_fact_file_refuses_the_policy(gate_of, files, message):
    with pytest.raises(InputError, match=message):
        gate_of('facts.orders = { file = "orders.json", arguments = ["id"] }', files=files)
