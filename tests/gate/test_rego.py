"""Layer 1: what a policy's Rego may say, and what becomes of it when it goes wrong."""

import pytest

from support.policies import call, outcome
from tieout import Gate, InputError
from tieout.gate.rego import calls

LIMITS = """
allow if input.args.amount <= 100

review contains "That is a lot." if input.args.amount > 50

deny contains {"rule": "no-weekends", "message": sprintf("It is %s.", [day])} if {
    day := time.weekday(time.parse_rfc3339_ns(input.now))
    day in {"Saturday", "Sunday"}
}
"""
MONDAY, SUNDAY = "2025-03-03T09:00:00Z", "2025-03-02T09:00:00Z"
RUNAWAY = "allow if count([1 | some _ in input.args.items; some _ in input.args.items]) < 0"


def test_the_strictest_finding_wins_and_each_names_its_line(gate_of):
    gate = gate_of(policy=LIMITS)
    assert outcome(gate.check(call("pay", amount=50) | {"now": MONDAY})) == "allow"
    assert outcome(gate.check(call("pay", amount=50.01) | {"now": MONDAY})) == "review: review"
    decision = gate.check(call("pay", amount=101) | {"now": SUNDAY})
    assert [(f.rule, f.verdict, f.source, f.message) for f in decision.findings] == [
        ("no-weekends", "deny", "policy.rego:6", "It is Sunday."),
        ("not-allowed", "deny", "policy.rego:2", "No rule allows this call of pay."),
        ("review", "review", "policy.rego:4", "That is a lot."),
    ]
    assert not decision


@pytest.mark.parametrize("allow", ['allow := "yes"', "allow := 1", "allow := false", "other := true"])
def test_only_true_allows(gate_of, allow):
    assert outcome(gate_of(policy=allow).check(call("pay"))) == "deny: not-allowed"


@pytest.mark.parametrize("deny", ["deny := true", "deny contains 7", 'deny := "no"', "deny contains {}"])
def test_a_denial_of_any_shape_denies(gate_of, deny):
    assert gate_of(policy=f"allow := true\n{deny}").check(call("pay")).verdict == "deny"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (True, "allow"),
        (False, "deny"),
        ("ALLOW", "allow"),
        ("DENY", "deny"),
        ("MANUAL_REVIEW", "review"),
        ("allow", "deny"),
        (1, "deny"),
        (None, "deny"),
    ],
)
def test_an_existing_policy_is_read_through_its_decision(gate_of, answer, verdict):
    rego = "package desk.orders\nverdict := input.args.answer if input.args.answer != null"
    gate = gate_of('rego.decision = "data.desk.orders.verdict"', files={"desk.rego": rego})
    assert gate.check(call("pay", answer=answer)).verdict == verdict


def test_an_existing_policy_keeps_its_old_syntax_its_data_and_its_input(gate_of):
    rego = "package desk\ndefault allow = false\nallow { input.sum <= data.limits[input.role] }"
    settings = '[rego]\ndecision = "data.desk.allow"\ninput = { sum = "args.amount", role = "context.role" }'
    gate = gate_of(settings, files={"desk.rego": rego, "limits/data.json": {"junior": 10}})
    junior = {"context": {"role": "junior"}}
    assert gate.check(call("pay", amount=10) | junior)
    assert not gate.check(call("pay", amount=11) | junior)


@pytest.mark.parametrize(
    ("expression", "builtin"),
    [
        ('http.send({"method": "get", "url": "http://127.0.0.1:9"})', "http.send"),
        ("time.now_ns()", "time.now_ns"),
        ('rand.intn("a", 5)', "rand.intn"),
        ('uuid.rfc4122("a")', "uuid.rfc4122"),
        ("opa.runtime()", "opa.runtime"),
        ('yaml.unmarshal("a: 1")', "yaml.unmarshal"),
    ],
)
def test_a_forbidden_or_unsupported_builtin_is_refused_by_name(gate_of, expression, builtin):
    with pytest.raises(InputError, match=rf"policy\.rego:3: .*{builtin}"):
        gate_of(policy=f"allow := true\ndeny contains 1 if {expression}")


def test_broken_rego_is_refused_with_its_line(gate_of):
    with pytest.raises(InputError, match=r"policy\.rego:3"):
        gate_of(policy="allow := true\ndeny contains x if y > 1")


def test_a_runaway_policy_is_a_denial_and_the_next_call_is_unharmed(gate_of):
    gate = gate_of('rego.timeout = "0.02s"', policy=f"{RUNAWAY}\nallow if input.args.items == []")
    [finding] = gate.check(call("pay", items=list(range(5000)))).findings
    assert (finding.rule, finding.verdict, finding.unchecked) == ("engine-error", "deny", True)
    assert "timed out" in finding.message
    assert gate.check(call("pay", items=[]))


def test_a_conflict_at_run_time_is_a_denial_with_its_place(gate_of):
    gate = gate_of(
        policy="allow := true\nx := 1 if input.args.a\nx := 2 if input.args.b\ndeny contains 1 if x > 5"
    )
    [finding] = gate.check(call("pay", a=True, b=True)).findings
    assert (finding.rule, finding.source.partition(":")[0]) == ("engine-error", "policy.rego")


def test_a_schema_denies_what_rego_would_skip(gate_of):
    schema = '[schemas.pay]\ntype = "object"\nrequired = ["amount"]\nproperties.amount.type = "number"'
    gate = gate_of(schema, policy="allow := true\ndeny contains 1 if input.args.amount * 2 > 10")
    assert outcome(gate.check(call("pay", amount=1))) == "allow"
    assert outcome(gate.check(call("pay", amount="900"))) == "deny: bad-arguments"
    assert outcome(gate.check(call("pay"))) == "deny: bad-arguments"


def test_the_shortcut_into_wasmtime_answers_as_the_public_way_does(folder_of, monkeypatch):
    folder = folder_of('rego.timeout = "0.02s"', policy=f"{LIMITS}\n{RUNAWAY}")
    actions = [call("pay", amount=n) | {"now": now} for n in (1, 60, 200) for now in (MONDAY, SUNDAY)]
    actions.append(call("pay", items=list(range(5000))) | {"now": MONDAY})
    monkeypatch.setattr(calls, "public", None)
    direct = list(map(Gate.load(folder).check, actions))
    monkeypatch.undo()
    monkeypatch.setattr(calls, "direct", None)
    assert list(map(Gate.load(folder).check, actions)) == direct


def test_a_damaged_cache_only_costs_time(folder_of, opa, monkeypatch, tmp_path):
    monkeypatch.setenv("TIEOUT_OPA", opa)
    monkeypatch.setenv("TIEOUT_CACHE", str(tmp_path / "cache"))
    folder = folder_of(policy='allow if input.tool == "pay"')
    Gate.load(folder)
    kept = list((tmp_path / "cache/compiled").iterdir())
    assert kept
    for file in kept:
        file.write_bytes(file.read_bytes()[:-100])
    assert Gate.load(folder).check(call("pay"))


@pytest.mark.parametrize(
    "rule",
    [
        'deny contains 1 if not input.tool == "pay"',
        'deny contains 1 if input.tool == "pay" with input.tool as "pay"',
        'deny contains 1 if input.tool != "pay"',
        'deny := false if input.tool == "pay" else := true',
        'deny contains 1 if "look" in [input.tool, "pay"]',
        "review contains 1 if true",
    ],
)
def test_rego_is_skipped_only_for_tools_that_no_rule_can_concern(gate_of, rule):
    assert not gate_of(logic=f'review contains 2 if input.tool in {{"pay"}}\n{rule}').check(call("look"))


def test_a_rule_that_renames_input_in_the_old_syntax_still_runs(gate_of):
    logic = 'deny["No."] { input := inner; input.tool == "pay" }\ninner = input.args.call'
    assert not gate_of(logic=logic).check(call("batch", call={"tool": "pay"}))
