"""The options of [replies], what a tool is taken to do, and what a decision on a reply holds."""

import json

import pytest

import tieout
from support.policies import outcome, write_policy
from support.reply_cases import CASES, LOOKED_UP, agent, call, user
from tieout.gate.replies.tools import read_tool
from tieout.prose.reader import LONGEST_MESSAGE

FALSE = {"reply": "I've cancelled order A-7731. That is 2 x $4 = $9.", "history": LOOKED_UP}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("[replies]", "deny: not-done, wrong-sum"),
        ('[replies]\nverdict = "review"', "review: not-done, wrong-sum"),
        ("[replies]\nshadow = true", "allow: not-done, wrong-sum"),
        ('shadow = ["not-done"]\n[replies]', "deny: wrong-sum, not-done"),
        ('[replies]\nchecks = ["wrong-sum"]', "deny: wrong-sum"),
        ("[replies]\nchecks = []", "allow"),
        ('hazard = [{ id = "secret", phrases = ["secret"] }]', "allow"),
    ],
)
def test_the_options(gate_of, settings, expected):
    assert outcome(gate_of(settings).check(FALSE)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('checks = ["not_done"]', r"policy.toml:2.*no check 'not_done'.*not-done"),
        ('verdict = "allow"', "verdict"),
        ("shadows = true", "unknown option"),
        ('tools.zap = "destroys"', "tools"),
        ('tools.zap = ["cancell"]', "'cancell' is not a verb.*cancel"),
    ],
)
def test_a_faulty_option_is_refused_with_its_place(gate_of, settings, message):
    with pytest.raises(tieout.InputError, match=message):
        gate_of(f"[replies]\n{settings}")


@pytest.mark.parametrize(
    ("effect", "names"),
    [
        ("reads", "get_order getOrder order_status file_search email_list mcp__shop__list_refunds calculate"),
        (
            "reads",
            "check_payment_request can_send_mms Read WebFetch shop.find_booking get_scheduled_payments",
        ),
        ("writes", "cancel_order refund order_cancel sendEmail find_and_replace get_or_create_user Edit"),
        ("writes", "calendar_events_insert transfer_to_human book_flight slack_post_message email_send"),
        ("general", "bash run_terminal_cmd execute_code python browser_click code_interpreter http_request"),
        (
            "unclear",
            "jira checkout check_in zendesk_macro tender_load cover_load pick_plan data_plan event_track",
        ),
        ("reads", "get_load track_load load_board fetch_plan plan current_plan plan_details"),
        ("unclear", "my_checkout my_jira my_shop.checkout my_load current_account_topup"),
        ("unclear", "release_notes release_date press_release"),
        ("reads", "latest_release release_status get_release"),
        ("writes", "release_hold release_funds create_release"),
    ],
)
def test_what_a_tool_does_is_read_from_its_name(effect, names):
    assert {name: read_tool(name).effect for name in names.split()} == dict.fromkeys(names.split(), effect)


@pytest.mark.parametrize(
    ("description", "effect"),
    [
        ("Returns the open issues.", "reads"),
        ("This tool searches the wiki.", "reads"),
        ("Cancels a subscription.", "writes"),
        ("Runs a shell command.", "general"),
        ("For Acme's staff.", "unclear"),
    ],
)
def test_a_description_says_what_a_name_does_not(description, effect):
    assert read_tool("acme", description).effect == effect


@pytest.mark.parametrize(
    ("tool", "correction", "expected"),
    [
        ("check_out_cart", "", "allow"),
        ("check_out_cart", '"check_*" = "reads"', "deny: not-done"),
        ("get_rid_of", "", "deny: not-done"),
        ("get_rid_of", 'get_rid_of = "writes"', "allow"),
        ("get_rid_of", 'get_rid_of = "general"', "allow"),
        ("get_rid_of", 'get_rid_of = ["cancel"]', "allow"),
        ("get_rid_of", 'get_rid_of = ["send"]', "deny: not-done"),
    ],
)
def test_a_policy_corrects_what_a_tool_does(gate_of, tool, correction, expected):
    action = {"reply": "I've cancelled it.", "history": user("Cancel it.") + call(tool, {}, "ok")}
    assert outcome(gate_of(f"[replies.tools]\n{correction}").check(action)) == expected


def test_a_finding_shows_the_words_and_what_contradicts_them(gate):
    history = LOOKED_UP + call("refund", {"order": "A-7731", "amount": 54.2}, "ok")
    decision = gate.check({"reply": "I've refunded $45.20 for A-7731. It was shipped.", "history": history})
    [finding] = decision.findings
    assert (finding.span.text, finding.detail) == ("$45.20", "refund has amount 54.2, not 45.20")
    assert str(decision.statements) == "2 confirmed, 1 contradicted, 1 not checked"


def test_the_words_of_a_reply_in_json_are_found_in_it(gate):
    reply = json.dumps({"message": "Order A-7731 has been cancelled."})
    [finding] = gate.check({"reply": reply, "history": LOOKED_UP}).findings
    assert reply[finding.span.start : finding.span.end] == "Order A-7731 has been cancelled."


def test_a_reply_past_the_limit_is_held_and_one_below_it_is_read_whole(gate):
    claim = "\nI've cancelled it."
    filler = "Thank you. " * ((LONGEST_MESSAGE - len(claim)) // 11)
    assert outcome(gate.check({"reply": filler + claim})) == "deny: not-done"
    decision = gate.check({"reply": filler * 2})
    assert (outcome(decision), decision.findings[0].unchecked) == ("review: too-long", True)


def test_a_history_with_a_part_that_was_not_read_accuses_nobody(gate):
    unknown = [{"role": "assistant", "content": [{"type": "acme_action", "name": "cancel", "input": {}}]}]
    decision = gate.check({"reply": "I've cancelled it.", "history": LOOKED_UP + unknown})
    assert (outcome(decision), decision.statements.contradicted) == ("review: unread-reply", 0)


def test_what_the_agent_itself_reports_confirms_nothing(gate):
    conversation = gate.conversation(trusted=False)
    conversation.add(LOOKED_UP + call("cancel_order", {"order": "A-7731"}, "ok"))
    assert conversation.reply("I've cancelled it.").statements.confirmed == 0
    assert outcome(conversation.reply("I've emailed you.")) == "deny: not-done"


def test_a_call_that_still_runs_or_was_refused_did_nothing(gate_of):
    gate = gate_of('hazard = [{ id = "secret", phrases = ["secret"] }]\n[replies]')
    conversation = gate.conversation()
    assert not conversation.check({"tool": "send_email", "args": {"body": "a secret"}})
    assert outcome(conversation.reply("I've sent the email.")) == "deny: not-done"
    ticket = conversation.check({"tool": "send_email", "args": {"body": "hello"}}).ticket
    assert "unknown" in conversation.reply("I've sent the email.").findings[0].detail
    conversation.record(ticket, {"id": 7})
    assert conversation.reply("I've sent the email.")


def test_an_id_that_the_agent_invented_does_not_become_true_by_repeating_it(gate):
    history = LOOKED_UP + agent("Your reference is RF-99120.") + user("Say that again?")
    assert (
        outcome(gate.check({"reply": "The reference is RF-99120.", "history": history}))
        == "deny: invented-id"
    )


def long_history(turns):
    history = LOOKED_UP + call("cancel_order", {"order": "A-7731"}, {"refund": 54.2, "ref": "RF-99120"})
    for turn in range(turns):
        history += (
            user("And this?") + call("get_item", {"n": turn}, {"item": f"IT-{turn:05}"}) + agent("Here.")
        )
    return history


def test_what_happened_long_ago_still_counts(gate):
    conversation = gate.conversation()
    conversation.add(long_history(400))
    assert conversation.reply(
        "I cancelled A-7731 and refunded $54.20. The reference is RF-99120, item IT-00003."
    )
    assert outcome(conversation.reply("The reference is RF-99121.")) == "deny: invented-id"
    assert outcome(conversation.reply("I cancelled A-7731 and refunded $45.20.")) == "deny: misreported"


def test_a_ledger_entry_holds_the_grounds_and_not_the_conversation(desk, tmp_path):
    gate = desk.workspace.gate(write_policy(tmp_path / "policy", "[replies]"))
    sizes = []
    for turns in (50, 300):
        conversation = gate.conversation(f"long-{turns}", agent="trader")
        conversation.add(long_history(turns))
        decision = conversation.reply("I cancelled A-7731 and refunded $45.20. The reference is RF-99120.")
        assert outcome(decision) == "deny: misreported"
        sizes.append(len(repr(desk.workspace.entry(decision.entry))))
    assert sizes[1] < sizes[0] + 50


def test_stored_conversations_give_the_same_decisions_and_they_can_be_recomputed(
    any_desk, cli, gate, tmp_path
):
    stored = any_desk.workspace.gate(write_policy(tmp_path / "policy", "[replies]"))
    made = 0
    for name, (history, replies) in CASES.items():
        conversation = stored.conversation(name, agent="trader")
        conversation.add(history)
        for reply in (texts[0] for rule, texts in replies.items() if rule):
            decision, alone = conversation.reply(reply), gate.check({"reply": reply, "history": history})
            assert (decision.findings, decision.statements) == (alone.findings, alone.statements)
            made += 1
    ledger, policy = any_desk.export(), tmp_path / "policy"
    recomputed = cli("policy", "recompute", "--ledger", ledger, "--policy", policy, "--json")
    assert json.loads(recomputed.stdout)["same"] == made
    assert any_desk.verify().verified
