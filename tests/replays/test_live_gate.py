"""The quote and confirmation rules in front of a call, in memory and with a workspace."""

import json

import pytest

import tieout
from support.chats import CONFIRMATION, SHOP, agent, call, result, user, write_policy

QUOTED = [user("Upgrade A100."), agent("That costs an extra $40. Shall I proceed?"), user("Yes.")]


def charge(amount, **more):
    return {"tool": "charge", "args": {"order": "A100", "amount": amount}, **more}


def rules(decision):
    return [finding.rule for finding in decision.findings]


@pytest.fixture(params=["memory", "workspace"])
def talk(request, tmp_path):
    """Opens a conversation under a policy."""

    def start(settings=SHOP, **options):
        policy = write_policy(tmp_path, settings)
        if request.param == "memory":
            return tieout.Gate.load(policy).conversation(**options)
        return request.getfixturevalue("desk").workspace.gate(policy).conversation(agent="trader", **options)

    return start


def test_a_wrong_quote_stops_the_call_and_a_right_one_lets_it_through(talk):
    conversation = talk()
    conversation.add(QUOTED)
    (finding,) = conversation.check(charge(80)).findings
    assert (finding.rule, finding.verdict, finding.source) == ("wrong_quote", "deny", "policy.toml:4")
    assert finding.detail == "quoted a charge of 40.00; the call charges 80.00"
    assert finding.span.text == "That costs an extra $40."
    assert conversation.check(charge(40)).findings == ()


def test_the_agent_can_put_a_quote_right(talk):
    conversation = talk()
    conversation.add(QUOTED)
    assert not conversation.check(charge(80))
    conversation.add([agent("Sorry: the extra cost is $80. Shall I proceed?"), user("Yes.")])
    assert conversation.check(charge(80)).findings == ()


def test_no_quote_is_said_and_blocks_only_where_one_is_required(talk):
    lenient = talk().check(charge(80))
    assert lenient.allowed
    assert [(f.rule, f.unchecked, f.shadow) for f in lenient.findings] == [("no-quote", True, True)]
    strict = talk(SHOP.replace('currency = "USD"', "required = true"))
    assert strict.check(charge(80)).verdict == "review"


@pytest.mark.parametrize("amount", ["a lot", None, True, [], 1e300])
def test_an_amount_that_cannot_be_told_is_held(talk, amount):
    decision = talk().check(charge(amount, history=QUOTED))
    assert (decision.verdict, rules(decision)) == ("review", ["no-amount"])


def test_a_quote_serves_one_call_unless_that_fails_or_is_retried(talk):
    conversation = talk()
    conversation.add(QUOTED)
    first = conversation.check(charge(40), call_id="c1")
    assert conversation.check(charge(40), call_id="c1").findings == ()
    conversation.record(first.ticket, "Error: card declined")
    assert rules(conversation.check(charge(80))) == ["wrong_quote"]
    conversation.record(conversation.check(charge(40)).ticket, {"charged": 40})
    assert rules(conversation.check(charge(80))) == ["no-quote"]


def test_one_total_may_cover_an_earlier_call_too(talk):
    conversation = talk()
    conversation.add([agent("For both orders the total refund is $100."), user("Yes.")])
    assert conversation.check({"tool": "refund", "args": {"order": "A100", "amount": 30}})
    assert conversation.check({"tool": "refund", "args": {"order": "B200", "amount": 70}}).findings == ()


def test_the_words_that_come_with_the_call_count(talk):
    assert rules(talk().check(charge(80, text="I'll charge $40 to your card."))) == ["wrong_quote"]


def test_a_history_that_ends_with_the_call_itself_keeps_its_quote(tmp_path):
    gate = tieout.Gate.load(write_policy(tmp_path))
    history = [*QUOTED, call("charge", order="A100", amount=80)]
    assert rules(gate.check(charge(80, history=history))) == ["wrong_quote"]


def test_a_write_needs_a_yes_of_its_own(talk):
    conversation = talk(SHOP + CONFIRMATION)
    conversation.add(QUOTED[:2])
    assert rules(conversation.check(charge(40))) == ["unconfirmed"]
    conversation.add([user("Yes."), call("charge", order="A100", amount=40)])
    assert conversation.check(charge(40), call_id="c1")
    conversation.add([result({"charged": 40}), agent("Done."), user("And my address is wrong.")])
    assert rules(conversation.check({"tool": "move", "args": {"order": "A100"}})) == ["unconfirmed"]


def test_a_yes_that_nobody_but_the_agent_heard_is_not_checked(talk):
    unseen = talk(SHOP + CONFIRMATION).check({"tool": "move"})
    reported = talk(SHOP + CONFIRMATION, trusted=False).check(charge(40, history=QUOTED))
    for decision in (unseen, reported):
        assert (decision.verdict, rules(decision)) == ("review", ["no-words"])


def test_decisions_are_recomputed_from_the_ledger(desk, cli):
    conversation = desk.workspace.gate(write_policy(desk.folder, SHOP + CONFIRMATION)).conversation(
        agent="trader"
    )
    conversation.add(QUOTED)
    verdicts = [conversation.check(charge(amount)).verdict for amount in (80.5, 40, 3)]
    conversation.add([agent("Anything else?"), user("No.")])
    assert [*verdicts, conversation.check(charge(9)).verdict] == ["deny", "allow", "deny", "deny"]
    recomputed = cli("policy", "recompute", "--json")
    assert (recomputed.exit_code, json.loads(recomputed.stdout)["same"]) == (0, 4)
    assert desk.verify().verified


def test_both_rules_are_listed_as_needing_text(tmp_path):
    gate = tieout.Gate.load(write_policy(tmp_path, SHOP + CONFIRMATION))
    listed = {rule.id: rule.without_text for rule in gate.rules}
    assert listed == {"wrong_quote": "not applied", "unconfirmed": "holds its tools for review"}


@pytest.mark.parametrize(
    ("rule", "money", "amount", "allowed"),
    [
        ("", "cents = true", 4000, True),
        ("", "cents = true", 40, False),
        ("", "", 40.004, True),
        ("", "", 40.01, False),
        ("", "", "$40.00", True),
        ("absolute = 1", "", 41, True),
        ("relative = 0.1", "", 44, True),
        ("relative = 0.1", "", 45, False),
        ("shadow = true", "", 45, True),
    ],
)
def test_options(tmp_path, rule, money, amount, allowed):
    settings = f'[[quote]]\nid = "q"\n{rule}\n[money.charge]\namount = "args.amount"\n{money}'
    gate = tieout.Gate.load(write_policy(tmp_path, settings))
    assert gate.check(charge(amount, history=QUOTED)).allowed is allowed


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('[[quote]]\nid = "q"', "covers no tool"),
        ('[money.pay]\namount = "args.a"', "that a [[quote]] covers"),
        ('[[quote]]\nid = "q"\n[money.pay]\ndifference = true', "needs 'amount' or 'moved'"),
        ('[[quote]]\nid = "q"\n[money.pay]\namount = "amount"', 'must start with "args." or "data."'),
        ('[[quote]]\nid = "q"\n[money.pay]\namount = "result.a"', 'must start with "args." or "data."'),
        ('[[quote]]\nid = "q"\n[money.pay]\namount = "data.x.y"', "no .rego file"),
        ('[[quote]]\nid = "q"\n[money.pay]\namuont = "args.a"', "amount"),
        ('[[quote]]\nid = "q"\ncurrency = "XXX"\n[money.pay]\namount = "args.a"', "currencies"),
        ('[[quote]]\nid = "q"\nabsolute = -1\n[money.pay]\namount = "args.a"', "0 or more"),
        ('[[confirmation]]\nid = "c"', "tools"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, settings, cause):
    with pytest.raises(tieout.InputError, match=r"policy\.toml:\d") as refusal:
        tieout.Gate.load(write_policy(tmp_path, settings))
    assert cause in str(refusal.value)


def test_policy_check_finds_a_figure_that_no_rule_defines(opa, cli, tmp_path):
    settings = '[[quote]]\nid = "q"\n[money.pay]\namount = "data.shop.totl"'
    checked = cli("policy", "check", write_policy(tmp_path, settings, shop="package shop\ntotal := 3"))
    assert checked.exit_code != 0
    assert "data.shop.total" in checked.output


def test_amounts_are_asked_of_the_whole_action_when_a_decision_has_its_own_input(opa, tmp_path):
    settings = '[rego]\ndecision = "data.shop.allow"\ninput = "args"\n'
    settings += '[[quote]]\nid = "q"\n[money.charge]\namount = "data.shop.total"'
    rego = "package shop\nallow if input.amount < 100\ntotal := input.args.amount * 2"
    gate = tieout.Gate.load(write_policy(tmp_path, settings, shop=rego))
    assert [rules(gate.check(charge(amount, history=QUOTED))) for amount in (20, 40)] == [[], ["q"]]
