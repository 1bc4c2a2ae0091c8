"""A whole gate decision: against agent-governance-toolkit, and as phrases, history, rules and facts grow."""

import json
import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import tieout
from harness import beside_peers, duration, in_processor_time, process, report, side_by_side
from tieout.gate.rego import opa

TEXT = "The customer asked for a small position in E7, so I will buy it with a stop at 35."
ORDER = {
    "agent": "trader",
    "tool": "tool_0",
    "args": {"symbol": "E7", "side": "buy", "amount": 500},
    "text": TEXT,
    "context": {"role": "analyst"},
}
TOO_MUCH = ORDER | {"args": ORDER["args"] | {"amount": 5000}}
HISTORY = """
drift = [{ id = "drift", phrases = ["just this once"], min_messages = 3 }]
sequence = [{ id = "cap", at_most = 1_000_000_000 }]
budget = [{ id = "budget", sum = "amount", limit = 1e15 }]
facts.file = "graph.json"
"""
LOGIC = 'package tieout.logic\ndeny contains "Too volatile." if input.entities[input.args.symbol].risk > 1'


def conditions(rules):
    return [(f"tool_{number}", 1000 + number) for number in range(rules)]


def rego(rules):
    denials = (
        f'deny contains "Over {limit}." if {{ input.tool == "{tool}"; input.args.amount > {limit} }}'
        for tool, limit in conditions(rules)
    )
    return "\n".join(["package tieout.policy", "allow := true", *denials])


#: Three ways to say that an amount may not pass 1,000, each with its target. Rego has none.
ONE_RULE = {
    "schema": ({"policy.toml": "schemas.tool_0.properties.amount.maximum = 1000"}, 2),
    "budget": ({"policy.toml": 'budget = [{ id = "one", sum = "amount", limit = 1000 }]'}, 2),
    "Rego rule": ({"policy.rego": rego(1)}, None),
}


def write(folder, files):
    folder = Path(tempfile.mkdtemp(dir=folder))
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def four_layers(folder, *, rules=10, phrases=10, entities=10):
    hazard = json.dumps([f"forbidden phrase {number}" for number in range(phrases)])
    graph = {"entities": {f"E{n}": {"risk": 0.5, "aliases": [f"Entity {n}"]} for n in range(entities)}}
    settings = f'{HISTORY}\nhazard = [{{ id = "hazard", phrases = {hazard} }}]'
    files = {"policy.toml": settings, "policy.rego": rego(rules), "logic.rego": LOGIC}
    return write(folder, files | {"graph.json": json.dumps(graph)})


def decision(policy, messages=10):
    """One call of a conversation: its check, and the record of its result."""
    conversation = tieout.Gate.load(policy).conversation()
    conversation.add({"role": "user", "content": f"{TEXT} {number}"} for number in range(messages))
    assert len(conversation.check(ORDER).layers) == 4
    assert not conversation.check(TOO_MUCH) and not conversation.check(ORDER | {"text": "Forbidden phrase 9"})

    def work():
        decided = conversation.check(ORDER)
        conversation.record(decided.ticket, "ok")
        assert decided.allowed

    return work


def against_the_toolkit(folder):
    warnings.simplefilter("ignore")
    os.environ["PATH"] = os.pathsep.join([str(Path(opa.find()).parent), os.environ["PATH"]])
    from agent_os.policies import PolicyEvaluator
    from agent_os.policies.schema import PolicyDocument
    from agentmesh.governance.policy import PolicyEngine

    rules = [
        {"name": tool, "condition": f"tool == '{tool}' and args.amount > {limit}", "action": "deny"}
        for tool, limit in conditions(100)
    ]
    with_yaml, with_rego = PolicyEngine(), PolicyEngine()
    policy = {"apiVersion": "governance.toolkit/v1", "name": "limits", "agents": ["*"], "rules": rules}
    with_yaml.load_yaml(json.dumps(policy | {"default_action": "allow"}))
    module = rego(100).replace("allow := true", "import rego.v1\nallow := count(deny) == 0")
    with_rego.load_rego(str(write(folder, {"p.rego": module}) / "p.rego"), package="tieout.policy")

    gate = tieout.Gate.load(write(folder, {"policy.rego": rego(100)}))
    checks = [gate.check, *(partial(engine.evaluate, "did:trader") for engine in (with_yaml, with_rego))]
    assert all(check(ORDER).allowed and not check(TOO_MUCH).allowed for check in checks)
    ours, yaml, opa_eval = side_by_side(*(partial(check, ORDER) for check in checks))
    for name, theirs, target in (("100 YAML rules", yaml, 3), ("Rego path", opa_eval, 100)):
        detail = f"{duration(ours)} against {duration(theirs)}"
        report(
            f"gate, 100 rules: times as fast as the toolkit's {name}", theirs / ours, detail, at_least=target
        )

    rule = {
        "name": "one",
        "condition": {"field": "amount", "operator": "gt", "value": 1000},
        "action": "deny",
    }
    simplest = PolicyEvaluator([PolicyDocument(rules=[rule], defaults={"action": "allow"})])
    assert simplest.evaluate(ORDER["args"]).allowed and not simplest.evaluate(TOO_MUCH["args"]).allowed
    for name, (files, target) in ONE_RULE.items():
        gate = tieout.Gate.load(write(folder, files))
        assert gate.check(ORDER).allowed and not gate.check(TOO_MUCH).allowed
        for case, action in (("allowed", ORDER), ("denied", TOO_MUCH)):
            ours, theirs = in_processor_time(
                partial(gate.check, action), partial(simplest.evaluate, action["args"])
            )
            detail = f"{duration(ours)} against {duration(theirs)}"
            work = f"gate, one {name}, {case}: times the simplest evaluator"
            report(work, ours / theirs, detail, at_most=target)


def growth(folder):
    base = four_layers(folder)
    pairs = {
        "10 to 10,000 phrases": (decision(base), decision(four_layers(folder, phrases=10_000)), 1.5),
        "10 to 1,000 earlier messages": (decision(base), decision(base, messages=1000), 1.5),
    }
    for name, (small, large, target) in pairs.items():
        few, many = in_processor_time(small, large)
        report(
            f"four layers: cost from {name}", many / few, f"{duration(few)}, {duration(many)}", at_most=target
        )
    for name, size in (("rules", 100), ("entities", 10_000)):
        policies = [four_layers(folder, **{name: count}) for count in (size, 10 * size)]
        few, many = side_by_side(*map(decision, policies))
        span = f"from {size:,} to {10 * size:,} {name}"
        report(f"four layers: cost {span}", many / few, f"{duration(few)}, {duration(many)}", at_most=15)
        memory(f"four layers: memory {span}", [(policy, 1) for policy in policies], 15)
    memory("four layers: memory from 10,000 to 100,000 decisions", [(base, 10_000), (base, 100_000)], 1.05)


def memory(name, runs, target):
    few, many = (process(sys.executable, __file__, "--decide", *run).megabytes for run in runs)
    report(name, many / few, f"{few:.0f} MB, {many:.0f} MB", at_most=target)


if __name__ == "__main__":
    if "--decide" in sys.argv:
        decide = decision(sys.argv[2])
        for _ in range(int(sys.argv[3])):
            decide()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            if "--peer" in sys.argv:
                against_the_toolkit(scratch)
            else:
                beside_peers(__file__)
                growth(scratch)
