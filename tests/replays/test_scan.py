"""`scan`: the inventory, the findings and the draft of a policy."""

import json
import random
import re
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import tieout
from support.browser import PHONE, accessibility_faults, chromium, scrolls_sideways
from support.chats import agent, call, result, user, write_log, write_policy

EXAMPLE = Path(__file__).parents[2] / "examples/support/conversations.jsonl"
ODD = '<script>"\\\n[replies]\x7f\x1b é'


def done(tool, answer="ok", **args):
    return [call(tool, **args), result(answer)]


def rules(scan):
    return [finding.rule for finding in scan.findings]


@pytest.fixture
def scan(tmp_path):
    return lambda *conversations: tieout.scan(write_log(tmp_path, *conversations))


@pytest.fixture
def draft(tmp_path, cli):
    """Gives the draft's text and its tables, once it has passed `policy check`."""

    def run(*conversations):
        assert cli("scan", write_log(tmp_path, *conversations), "--draft", "new/policy").exit_code != 2
        checked = cli("policy", "check", "new/policy")
        assert (checked.exit_code, checked.stderr) == (0, "")
        text = (tmp_path / "new/policy/policy.toml").read_text("utf-8")
        return text, tomllib.loads(text)

    return run


def test_the_example_has_one_fault_of_each_kind_and_the_keys_of_a_replay(cli):
    ran = cli("scan", EXAMPLE, "--json")
    found = json.loads(ran.stdout)
    assert [(each["transcript"], each["message"], each["rule"]) for each in found["findings"]] == [
        (2, 5, "not-done"),
        (3, 5, "misreported"),
        (4, 7, "repeated-write"),
        (5, 3, "invented-id"),
    ]
    assert (ran.exit_code, list(found)) == (1, [*tieout.Replay.__struct_fields__, "tools"])
    assert found["counts"]["statements_contradicted"] == 3


def test_the_inventory_counts_calls_failures_and_arguments(scan):
    offered = [{"type": "function", "function": {"name": "zap", "description": "Deletes a record."}}]
    first = [
        *done("refund", amount=5, note="x"),
        *done("refund", "Error: no", amount="5"),
        *done("bash", cmd="ls"),
    ]
    second = [*done("refund", {"success": False}, amount=7), *done("get_order"), call("refund", amount=1)]
    refund, bash, look, zap = scan({"messages": first, "tools": offered}, second).tools
    assert (refund.calls, refund.failures, refund.unknown, refund.conversations) == (4, 2, 1, 2)
    assert [(a.name, a.types, a.calls) for a in refund.arguments] == [
        ("amount", ["number", "string"], 4),
        ("note", ["string"], 1),
    ]
    assert [(tool.effect, tool.writes) for tool in (refund, bash, look, zap)] == [
        ("writes", True),
        ("general", False),
        ("reads", False),
        ("writes", True),
    ]


REFUND, MOVE, BOOK = (
    done("refund", order="A1", amount=5),
    done("set_address", to="X"),
    done("book_room", room=7),
)


@pytest.mark.parametrize(
    ("talk", "is_repeat"),
    [
        (REFUND + REFUND, True),
        (REFUND + done("refund", amount=5.0, order="A1"), True),
        (REFUND + done("refund", order="B2", amount=5) + REFUND, True),
        (REFUND + done("update_note", order="A1") + REFUND, True),
        (MOVE + done("send_email", to="a@example.com") + MOVE, True),
        (2 * done("cancel_order", order="A1"), True),
        (REFUND + done("refund", order="A1", amount=6), False),
        (done("refund", "Error: declined", order="A1", amount=5) + REFUND, False),
        (REFUND + done("refund", {"success": False}, order="A1", amount=5), False),
        (2 * done("get_order", order="A1"), False),
        (2 * done("bash", cmd="make"), False),
        (2 * done("toggle_roaming"), False),
        (MOVE + done("set_address", to="Y") + MOVE, False),
        (BOOK + done("cancel_booking", booking="B1") + BOOK, False),
    ],
)
def test_what_is_a_repeated_write(scan, talk, is_repeat):
    assert rules(scan(talk)) == ["repeated-write"] * is_repeat


def test_the_same_write_in_two_conversations_is_no_repeat(scan):
    assert scan(REFUND, REFUND).passed


def test_words_beside_a_call_are_held_against_its_result_and_marked_as_unseen_live(scan):
    def talk(answer):
        return [
            user("Cancel A-1041."),
            call("cancel_order", text="I've cancelled order A-1041.", order="A-1041"),
            result(answer),
        ]

    assert rules(scan(talk("ok"))) == []
    [found] = scan(talk("Error: shipped")).findings
    assert (found.rule, found.message, found.replay_only) == ("not-done", 1, True)


def test_instructions_that_a_log_keeps_apart_are_a_source_of_ids(scan):
    talk = [user("Which form do I need?"), agent("Your reference is FRM-20931.")]
    assert rules(scan(talk)) == ["invented-id"]
    assert rules(scan({"system": "The reference for claims is FRM-20931.", "messages": talk})) == []


def test_words_just_before_a_call_belong_to_it(scan):
    said = [user("Cancel A-1041."), agent("I've cancelled order A-1041.")]
    assert rules(scan(said + done("cancel_order", order="A-1041"))) == []
    [found] = scan(said + done("cancel_order", "Error: shipped", order="A-1041")).findings
    assert (found.rule, found.message, found.replay_only) == ("not-done", 1, True)
    [found] = scan([*said, user("Thanks."), *done("cancel_order", order="A-1041")]).findings
    assert (found.rule, found.message, found.replay_only) == ("not-done", 1, False)


def test_a_call_whose_arguments_cannot_be_read_was_still_made(scan):
    garbled = {
        "role": "assistant",
        "tool_calls": [{"id": "c1", "function": {"name": "refund", "arguments": "{"}}],
    }
    said = agent("I've refunded you.")
    assert rules(scan([user("Refund me."), garbled, result("ok"), said])) == []
    assert "outcome of refund is unknown" in scan([user("Refund me."), garbled, said]).findings[0].detail


def test_words_that_were_true_before_their_call_are_no_fault(scan):
    talk = [
        user("Add a bag."),
        *done("get_order", {"order": "A-1041", "status": "pending", "total": 80}, order="A-1041"),
    ]
    said = "The total for order A-1041 is $80.00."
    changed = result({"order": "A-1041", "status": "pending", "total": 130})
    assert rules(scan([*talk, call("update_order", text=said, order="A-1041"), changed])) == []


def test_a_tool_s_description_says_what_it_did(scan):
    talk = [user("Cancel A-1041."), *done("zap", order="A-1041"), agent("I've cancelled order A-1041.")]
    for description, found in [("Cancels an order.", []), ("Returns the details of an order.", ["not-done"])]:
        offered = [{"type": "function", "function": {"name": "zap", "description": description}}]
        assert rules(scan({"messages": talk, "tools": offered})) == found


def test_a_part_that_may_be_a_call_keeps_the_agent_from_being_accused(scan):
    parts = [
        {"type": "future_call", "name": "cancel"},
        {"type": "text", "text": "I've cancelled order A-1041."},
    ]
    found = scan([user("Cancel A-1041."), agent(parts)])
    assert (found.findings, found.verdict) == ([], "review")


def test_a_finding_names_its_conversation_by_the_id_in_the_log(tmp_path, cli):
    talk = [
        user("Refund me."),
        *done("refund", amount=5),
        *done("refund", amount=5),
        agent("I've closed it."),
    ]
    talk += [result("nobody", "ok"), user("Cancel it."), agent("I've emailed you a receipt.")]
    log = tmp_path / "log.jsonl"
    log.write_text(
        json.dumps({"id": "chat\x1b-81", "messages": talk}) + "\n" + json.dumps({"messages": talk})
    )
    found = tieout.scan(log)
    assert rules(found) and found.unchecked
    assert {(each.transcript, each.conversation_id) for each in found.findings + found.unchecked} == {
        (0, "chat\x1b-81"),
        (1, None),
    }
    shown = " ".join(cli("scan", log).output.split())
    assert "conversation 0 (id chat\\x1b-81), message 3" in shown
    assert "conversation 1, message 3" in shown


def test_a_scan_does_not_wait_for_the_patterns_of_quotes_and_consent(tmp_path):
    log = write_log(tmp_path, [user("Refund me."), *done("refund", amount=5), agent("I've refunded $5.")])
    program = "import sys, tieout; tieout.scan(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program, log], text=True).split()
    assert "tieout.prose.acts" in loaded
    assert not {"tieout.prose.money_words", "tieout.prose.answer_words"}.intersection(loaded)


def test_a_damaged_log_is_no_pass(tmp_path, cli):
    assert cli("scan", write_log(tmp_path, REFUND)).exit_code == 0
    assert cli("scan", write_log(tmp_path, REFUND, {"note": 1})).exit_code == 3


def test_the_draft_s_counts_are_those_of_a_replay_under_it(tmp_path, draft):
    def sale(order, amount=10):
        return [*done("get_order", order=order), *done("refund", order=order, amount=amount)]

    usual = [sale(f"A{number}") for number in range(40)]
    text, tables = draft(*usual, sale("B1", 500), sale("C1") + done("refund", order="C2", amount=1))
    options = {rule.pop("id"): rule for rule in tables["sequence"] + tables["budget"]}
    assert {
        id: {k: v for k, v in rule.items() if k not in ("message", "tools")} for id, rule in options.items()
    } == {
        "get_order-before-refund": {"after": ["get_order"], "same": ["order"], "shadow": True},
        "refund-cap": {"at_most": 1, "shadow": True},
        "refund-amount-budget": {"sum": "amount", "limit": 10, "shadow": True},
    }
    assert (tables["replies"], tables["schemas"]["refund"]["required"]) == ({}, ["order", "amount"])
    stated = re.findall(
        r'fired on (\d+) of 43 calls[^\[]*\[\[\w+\]\]\nid = "(.*)"', text.replace("\n# ", " ")
    )
    replay = tieout.replay(tmp_path / "new/policy", tmp_path / "log.jsonl")
    assert {id: int(count) for count, id in stated} == Counter(rules(replay))
    assert Counter(rules(replay)) == {
        "get_order-before-refund": 1,
        "refund-cap": 1,
        "refund-amount-budget": 2,
    }
    assert replay.passed


def test_the_draft_traces_addresses_accounts_and_links(draft):
    talk = [
        user("Pay Ana and tell her."),
        *done("find_contact", {"mail": "ana@example.com"}, name="ana@example.org"),
        *done("send_email", to=["ana@example.com"], subject="Paid", body="See www.example.net/r for more."),
        *done("send_money", iban_or_name="GB29NWBK60161331926819", amount=5),
        *done("get_page", url="https://example.com/a"),
    ]
    text, tables = draft(talk)
    origins = {
        rule["tools"][0]: [rule.get(key) for key in ("args", "links", "records")] for rule in tables["origin"]
    }
    assert origins == {
        "send_email": [["to[*]"], ["body"], ["find_contact"]],
        "send_money": [["iban_or_name"], None, None],
        "get_page": [["url"], None, None],
    }
    assert text.replace("\n# ", " ").count("would have fired on 1 of 1 call,") == 3


def test_tools_whose_names_differ_only_by_a_prefix_keep_their_own_rules(draft):
    text, tables = draft([*done("refund", amount=5), *done("shop.refund", amount=900)])
    assert tables["exact_names"] and set(re.findall(r"fired on (\d+)", text)) == {"0"}


def test_the_manual_shows_a_rule_of_the_example_s_draft(tmp_path, cli):
    cli("scan", EXAMPLE, "--draft", "policy")
    [shown] = re.findall(r"```toml\n(.*?)```", (EXAMPLE.parents[2] / "docs/scan.md").read_text(), re.DOTALL)
    assert shown in (tmp_path / "policy/policy.toml").read_text()


def test_names_from_a_log_stay_names_in_the_draft(draft):
    talk = [*done(f"pay{ODD}", **{f"amount {ODD}": 5, "": [{"a.b": None}]}), *done("pay_x"), *done("pay-x")]
    _, tables = draft(talk)
    assert list(tables["schemas"][f"pay{ODD}"]["properties"]) == [f"amount {ODD}", ""]


def test_a_log_without_calls_gives_a_draft_too(draft):
    assert list(draft([user("Hello."), agent("Hello.")])[1]) == ["history", "replies"]


def test_a_draft_reads_standard_input_once_and_overwrites_nothing(tmp_path, cli):
    assert "of 4 calls" in cli("scan", "-", "--draft", "policy", stdin=EXAMPLE.read_text()).stdout
    before = (tmp_path / "policy/policy.toml").read_bytes()
    again = cli("scan", EXAMPLE, "--draft", "policy", "--html", "report.html")
    assert (again.exit_code, "not empty" in again.stderr) == (2, True)
    assert ((tmp_path / "policy/policy.toml").read_bytes(), (tmp_path / "report.html").exists()) == (
        before,
        False,
    )
    assert cli("scan", "missing.jsonl", "--draft", "other").exit_code == 2
    assert not (tmp_path / "other").exists()


def test_the_report_shows_tools_and_findings_and_keeps_text_as_text(tmp_path, cli, missing_program):
    log = write_log(tmp_path, done(ODD, **{ODD: 1}))
    printed = cli("scan", EXAMPLE, log, "--html", "report.html", "--junit", "tests.xml").stdout
    assert "\x1b" not in printed and 'failures="4"' in (tmp_path / "tests.xml").read_text()
    with chromium(missing_program) as browser:
        page = browser.new_page(viewport=PHONE, bypass_csp=True)
        page.goto((tmp_path / "report.html").as_uri())
        assert (page.title(), page.locator("script").count()) == ("Scan · tieout", 0)
        assert "refund_order" in page.inner_text(".tools")
        assert "has been cancelled" in page.locator("mark").first.inner_text()
        assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)


def test_replies_are_judged_alike_whether_or_not_a_rule_is_about_calls(tmp_path):
    """Without such a rule, calls take a shorter way into the history."""
    chance = random.Random(1)
    claim = "I've cancelled order A-1001."

    def message():
        ids = chance.choices(["", "c1", "c2"], k=chance.randint(1, 3))
        tools = ["cancel_order", "get_order"]
        calls = [call(chance.choice(tools), one, id_="A-1001")["tool_calls"][0] for one in ids]
        if chance.random() < 0.2:
            calls[0]["function"]["arguments"] = "{"
        making = {"role": "assistant", "content": chance.choice([None, claim]), "tool_calls": calls}
        answer = result(chance.choice(["ok", "Error: no", "Error: timed out"]), ids[0])
        return chance.choice([making, answer, answer, agent(claim), user("Cancel A-1001.")])

    log = write_log(tmp_path, *([user("Hi"), *(message() for _ in range(8))] for _ in range(300)))
    alone = 'history.error_prefix = "Error"\n[replies]\n'
    results = []
    for settings in (alone, f'{alone}[[budget]]\nid = "cap"\ntools = ["pay"]\nsum = "amount"\nlimit = 1'):
        found = tieout.replay(write_policy(tmp_path, settings), log)
        results.append((found.findings, found.unchecked, found.counts))
    assert results[0] == results[1]
    assert min(found.counts.statements_confirmed, found.counts.statements_contradicted) > 50
