"""A fact of another type than Rego expects must not switch a rule off."""

import pytest

import tieout
from support.policies import answered, call, made, outcome

SCHEMA = {"required": ["debt"], "properties": {"debt": {"type": "number"}}}
KIND = '[facts.accounts]\narguments = ["account"]\nschema = "account.json"\n'
LOGIC = 'deny contains {"rule": "owes"} if input.facts.accounts[input.args.account].debt - 1000 > 0'
DEBTS = {1100.5: "deny: owes", 5: "allow", "1100.5": "review: bad-fact", "n/a": "review: bad-fact"}


@pytest.mark.parametrize("debt", DEBTS)
def test_a_record_is_held_to_its_schema_wherever_it_comes_from(gate_of, debt):
    record, lend = {"debt": debt}, call("lend", account="A")
    files = {"account.json": SCHEMA, "accounts.json": {"A": record}}
    filed = gate_of(f'{KIND}file = "accounts.json"', logic=LOGIC, files=files)
    looked_up = gate_of(
        f'{KIND}source.connection = "bank"', logic=LOGIC, files=files, connections={"bank": lambda _: record}
    )
    learned = gate_of(f'{KIND}results = ["get"]', logic=LOGIC, files=files)
    history = {"history": [made("get", {"account": "A"}), answered(record)]}
    decisions = [filed.check(lend), looked_up.check(lend), learned.check(lend | history)]
    assert {outcome(decision) for decision in decisions} == {DEBTS[debt]}


def test_the_graph_has_a_schema_that_a_bundle_keeps_and_check_applies(folder_of, cli):
    settings = (
        'facts = { file = "graph.json", schema = "entity.json" }\nhazard = [{ id = "h", phrases = ["x"] }]'
    )
    folder = folder_of(settings, files={"entity.json": SCHEMA, "graph.json": {"ACME": {"debt": "n/a"}}})
    checked = cli("policy", "check", folder)
    assert (checked.exit_code, "a record does not fit: ACME.debt" in checked.stderr) == (2, True)
    cli("policy", "build", folder, "--out", "built")
    assert outcome(tieout.Gate.load("built").check(call("lend", to="ACME"))) == "review: bad-fact"
