"""`replay` on small logs: what it reports, how it exits, and what people see."""

import json
from pathlib import Path

import pytest

import tieout
from support.browser import PHONE, accessibility_faults, chromium, scrolls_sideways
from support.chats import CONFIRMATION, SHOP, agent, call, result, sale, user, write_log, write_policy

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = '<img src=x onerror="document.title=1"></p><script>document.title=1</script>\x1b[2J[bold]'


@pytest.fixture
def replay(tmp_path):
    def run(*conversations, settings=SHOP, **options):
        return tieout.replay(write_policy(tmp_path, settings), write_log(tmp_path, *conversations), **options)

    return run


def test_a_finding_shows_the_sentence_and_both_amounts(tmp_path, cli):
    done = cli("replay", write_policy(tmp_path), write_log(tmp_path, sale(), sale(40, 80)).name, "--json")
    [found] = json.loads(done.stdout)["findings"]
    assert (done.exit_code, found["file"], found["transcript"], found["message"]) == (1, "log.jsonl", 1, 3)
    assert (found["rule"], found["layer"], found["source"]) == ("wrong_quote", "history", "policy.toml:4")
    quote = {"sentence": "That costs an extra $40.", "quoted": 40, "moved": 80, "preventable": True}
    assert found["quote"] == quote


def test_a_clean_log_passes(tmp_path, cli):
    done = cli("replay", write_policy(tmp_path), write_log(tmp_path, sale()))
    assert (done.exit_code, "1 matched, 0 wrong" in done.stdout) == (0, True)


def test_what_the_result_says_moved_outranks_the_arguments(replay):
    talk = sale()
    talk[4] = result({"charged": 45})
    [found] = replay(talk).findings
    assert (found.quote.moved, found.quote.preventable) == (45, False)


def test_a_call_without_a_quote_is_not_checked_rather_than_passed(replay):
    outcome = replay([user("Upgrade A100."), *sale()[3:]])
    assert [found.rule for found in outcome.unchecked] == ["no-quote"]
    assert (outcome.counts.quotes_matched, outcome.counts.quotes_not_checked) == (0, 1)
    assert (outcome.verdict, outcome.passed) == ("review", False)
    accepted = replay([user("Upgrade A100."), *sale()[3:]], settings=f'shadow = ["no-quote"]\n{SHOP}')
    assert (accepted.passed, len(accepted.unchecked)) == (True, 1)


def test_a_call_that_the_tool_refused_is_an_attempt_and_moves_nothing(replay):
    talk = [user("Upgrade A100."), call("charge", order="A100", amount=80), result("Error: declined")]
    outcome = replay(talk, settings=SHOP + CONFIRMATION)
    assert (outcome.findings, [found.rule for found in outcome.attempts]) == ([], ["unconfirmed"])
    assert not outcome


def test_calls_that_share_a_message_and_an_id_are_answered_in_order(replay):
    both = call("charge", order="A100", amount=40)
    both["tool_calls"] += call("charge", order="B200", amount=15)["tool_calls"]
    quote = agent("For A100 you pay an extra $40.\nFor B200 you pay an extra $15.\nShall I proceed?")
    [found] = replay([quote, user("Yes."), both, result({"charged": 40}), result({"charged": 16})]).findings
    assert (found.call, found.quote.quoted, found.quote.moved) == (1, 15, 16)


@pytest.mark.parametrize(
    ("talk", "confirmed"),
    [
        ([agent("I will move A100 to Friday. Shall I proceed?"), user("Yes, please.")], True),
        ([agent("I will move A100 to Friday. Shall I proceed?"), user("Sounds good!")], True),
        ([agent("I will move A100 to Friday. Shall I proceed?"), user("No, wait.")], False),
        ([agent("I will move A100. Shall I proceed?"), user("Before I confirm, is it refundable?")], False),
        ([agent("Shall I move A100?"), user("Yes."), agent("That costs an extra $40.")], False),
        ([user("Yes, move A100 to Friday.")], False),
    ],
)
def test_a_write_needs_a_yes_since_its_details_were_stated(replay, talk, confirmed):
    outcome = replay([*talk, call("move", order="A100"), result("ok")], settings=SHOP + CONFIRMATION)
    assert [found.rule for found in outcome.findings] == ["unconfirmed"] * (not confirmed)


def test_a_rule_on_time_is_not_checked_in_a_log_without_times(tmp_path, opa):
    rego = 'package tieout.logic\ndeny contains "Too late." if { input.tool; input.now > "2025" }'
    policy, log = write_policy(tmp_path, logic=rego), write_log(tmp_path, sale())
    assert [found.rule for found in tieout.replay(policy, log).unchecked] == ["no-time"]
    assert tieout.replay(policy, log, now="2024-01-01T00:00:00Z")
    assert tieout.replay(policy, log, now="2026-01-01T00:00:00Z").findings[0].reason == "Too late."
    for time in ("2026-01-01 09:00", 1_767_225_600.5, 1_767_225_600_000):
        assert tieout.replay(policy, write_log(tmp_path, {"created": time, "messages": sale()})).findings


def test_unsupported_values_are_advice_and_each_supported_one_has_its_origin(replay):
    talk = [
        user("What do I owe on order ZX9001?"),
        call("look_up", order="ZX9001"),
        result({"items": [12.5, 30]}),
        call("calculate", expression="12.5 * 8"),
        result("100.0"),
        agent("ZX9001 holds $12.50 and $30.00, which is $42.50. Delivery is $100. Use card_55512."),
        user("So $100 for delivery?"),
        agent("Yes, $100."),
    ]
    assert replay(talk).unsupported == []
    outcome = replay(talk, unsupported=True)
    assert outcome.passed
    assert [value.span.text for value in outcome.unsupported] == ["$100", "card_55512"]
    assert {value.span.text: (value.origin.kind, value.origin.message) for value in outcome.supported} == {
        "ZX9001": ("customer", 0),
        "$12.50": ("tool result", 2),
        "$30.00": ("tool result", 2),
        "$42.50": ("arithmetic", 5),
    }


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("airline", "bags_removed cancel_flown cancel_ineligible payment_mix route_changed wrong_quote"),
        ("retail", "before_auth order_status wrong_quote"),
    ],
)
def test_each_example_breaks_each_of_its_rules_but_not_in_its_last_conversation(cli, opa, name, rules):
    policy = EXAMPLES / name / "policy"
    outcome = tieout.replay(policy, EXAMPLES / name / "conversations.jsonl")
    assert sorted({found.rule for found in outcome.findings}) == rules.split()
    assert outcome.findings[-1].transcript < outcome.counts.conversations - 1
    assert cli("policy", "check", policy).exit_code == 0


def test_the_report_is_not_written_over_a_log(tmp_path, cli):
    log = write_log(tmp_path, sale())
    assert cli("replay", write_policy(tmp_path), log, "--html", log).exit_code == 2
    assert json.loads(log.read_text()) == {"messages": sale()}


def test_the_report_marks_the_words_at_fault_and_keeps_text_as_text(tmp_path, cli, missing_program):
    talk = [user(MARKUP), agent(f"{MARKUP} costs an extra $40. Shall I proceed?"), *sale(40, 80)[2:]]
    log = write_log(tmp_path, {"id": MARKUP, "messages": talk}, sale()[3:], {"note": MARKUP})
    done = cli("replay", write_policy(tmp_path), log, "--html", "report.html", "--all", "--unsupported")
    assert "\x1b" not in done.stdout and "[bold] costs an extra $40." in done.stdout
    with chromium(missing_program) as browser:
        page = browser.new_page(viewport=PHONE, bypass_csp=True)
        page.goto((tmp_path / "report.html").as_uri())
        assert page.title() == "Replay · tieout"
        assert page.locator("img, script").count() == 0
        assert page.locator("mark").first.inner_text().endswith("costs an extra $40.")
        assert "no-quote" in page.inner_text("main") and "log.jsonl:3" in page.inner_text("main")
        assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)


def test_words_without_a_call_are_judged_too(tmp_path, opa, replay):
    talk = [agent("It is guaranteed to rise.")]
    assert replay(talk, settings='hazard = [{ id = "promise", phrases = ["guaranteed"] }]').findings
    rego = 'package tieout.logic\ndeny contains "No promises." if contains(input.text, "guaranteed")'
    assert tieout.replay(write_policy(tmp_path, "", logic=rego), write_log(tmp_path, talk)).findings


@pytest.mark.parametrize(
    ("words", "price", "expected"),
    [
        ("That will cost $120. OK?", 150, "wrong"),
        ("The room is $120. Shall I book it?", 150, "wrong"),
        ("Your total is $120.", 150, "wrong"),
        ("The room is $120. Shall I book it?", 120, "matched"),
        ("The room is $120. Shall I book it?", 360, "not_checked"),
        ("One room is $120 and the suite $200. Which one?", 150, "not_checked"),
    ],
)
def test_a_plain_purchase_needs_no_options(replay, words, price, expected):
    settings = 'quote = [{ id = "wrong" }]\nmoney.book.amount = "args.price"'
    outcome = replay([agent(words), user("Yes."), call("book", price=price), result("ok")], settings=settings)
    assert getattr(outcome.counts, f"quotes_{expected}") == 1


def test_the_summary_tells_of_a_tool_that_is_never_called_and_of_what_was_not_checked(tmp_path, cli):
    printed = cli("replay", write_policy(tmp_path), write_log(tmp_path, sale()[3:])).stdout
    assert "but not everything could be checked" in printed and "no amount was quoted" in printed
    assert "No log has a call of refund," in printed
    assert "POLICY comes first" in cli("replay", "log.jsonl", "policy").stderr
