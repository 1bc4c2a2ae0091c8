"""What a reviewer sees before deciding, and what becomes of their form, in real Chromium."""

import re

import pytest

from support.browser import DESKTOP, PHONE, accessibility_faults, decide, scrolls_sideways
from support.desk import TRUE_STATE, Desk
from support.policies import call, write_policy
from support.served import Served
from tieout.server.console import reviews

LONG_NAME = "W" * 64
TERMS = "The supplier delivers the goods to the buyer's warehouse at its own cost. " * 12


@pytest.fixture
def page(served, visit):
    return visit(served.url, served.token("risk"), viewport=DESKTOP)


def main(page, path=None):
    if path:
        page.goto(path)
    return " ".join(page.inner_text("main").split())


def many_positions(desk, count):
    """Gives the state in which all of them are right."""
    rows = [{"symbol": f"S{number}", "quantity": number} for number in range(count)]
    values = ", ".join(f"('A-1', '{row['symbol']}', {row['quantity']})" for row in rows)
    desk.change_books(f"insert into positions values {values};")
    return TRUE_STATE["positions"] + rows


def test_a_claim_that_joins_while_the_page_is_open_is_not_closed_unseen(desk, page):
    rounding = desk.reconcile(value=1000.55)
    page.goto(f"/requests/{rounding.request}")
    millions = desk.reconcile(value=9_000_000)
    decide(page, "Reject", "Five cents of rounding.")
    assert desk.workspace.request(rounding.request).status == "pending"
    for words in ("Nothing was decided", f"has joined: entry {millions.entry}", "8,998,999.5 too high"):
        assert words in main(page)
    assert page.get_by_label("Your reason").input_value() == "Five cents of rounding."

    decide(page, "Approve", "Nine million is no rounding.")
    decided = desk.workspace.request(rounding.request)
    assert desk.workspace.entry(decided.decided_entry).body["ruling"]["seen"] == millions.entry


def test_several_wrong_claims_are_counted_and_the_worst_comes_first(desk, page):
    payroll = {"profile": "account", "subject": {"account": "A-2"}, "state": {"value": 1, "owner": "Sales"}}
    values = [1000.55, 9_000_000, 1002, 500, 1001, 1003]
    claims = [desk.reconcile(value=value) for value in values]
    highest = desk.workspace.reconcile(desk.trader.sign(payroll))
    assert "7 wrong claims" in main(page, "/")
    assert "made 7 claims" in main(page, f"/requests/{highest.request}")
    rows = [" ".join(row.split()) for row in page.locator(".exhibits li").all_inner_texts()]
    assert rows[0].startswith(f"Entry {highest.entry} · account A-2 · score 1 ")
    assert rows[1].startswith(f"Entry {claims[1].entry} · account A-1 · score {claims[1].score:.4g} ")
    assert "8,998,999.5 too high (+899,450%)" in rows[1] and "500.5 too low (-50%)" in rows[2]
    page.get_by_role("link", name="Next").click()
    assert "0.05 too high (+0.005%)" in page.locator(".exhibits li").last.inner_text()


def test_the_largest_error_is_named_even_if_higher_scores_fill_the_list(desk, page):
    millions = desk.reconcile(value=9_000_000)
    for _ in range(5):
        desk.reconcile(value=1000.55, owner="Sales")
    shown = main(page, f"/requests/{millions.request}")
    assert f"The largest error is in entry {millions.entry}: value is 8,998,999.5 too high" in shown


def test_where_two_long_texts_differ_is_marked(desk, page):
    recorded = f"{TERMS}Payment is due in 30 days. {TERMS}It is not refundable."
    desk.change_books(f"""update accounts set owner = '{recorded.replace("'", "''")}';""")
    claimed = recorded.replace("30 days", "90 days").replace("not ", "")
    page.goto(f"/requests/{desk.reconcile(owner=claimed).request}")
    said, found = (page.locator(f'.wrong td[data-label^="{side}"]') for side in ("Agent", "Record"))
    assert [text.strip() for text in said.locator("mark").all_text_contents()] == ["90", ""]
    assert [text.strip() for text in found.locator("mark").all_text_contents()] == ["30", "not"]
    assert len(said.inner_text()) < 400


def test_on_a_phone_the_decision_is_near_however_many_fields_there_are(desk, served, visit):
    positions = many_positions(desk, 280)
    positions[100:180] = [row | {"quantity": row["quantity"] + 1} for row in positions[100:180]]
    positions[120] = positions[120] | {"quantity": 9_000_000}
    request = desk.reconcile(positions=positions).request
    page = visit(served.url, served.token("risk"), viewport=PHONE)
    assert "8,999,882 too high" in main(page, f"/requests/{request}")
    assert page.get_by_role("button", name="Approve").bounding_box()["y"] < 3 * PHONE["height"]
    assert "S50" not in main(page)
    page.get_by_text(re.compile(r"\d+ fields that match")).click()
    assert "S50" in main(page)


def test_a_must_match_failure_has_its_needle_and_its_point_in_the_red(desk, page):
    verdict = desk.reconcile(value=5, positions=many_positions(desk, 60))
    assert verdict.score < 0.05
    for path, mark in [(f"/requests/{verdict.request}", ".needle"), ("/agents/trader", ".point path")]:
        page.goto(path)
        spot, red = (page.locator(selector).bounding_box() for selector in (mark, ".band.bad"))
        for axis, size in (("x", "width"), ("y", "height")):
            assert red[axis] < spot[axis] + spot[size] < red[axis] + red[size], path


def test_a_held_call_shows_its_conversation_its_words_and_what_became_of_the_approval(desk, page):
    conversation = desk.workspace.gate("payments").conversation("ticket-4182", agent="research")
    conversation.check(call("look_up", order="W-1"))
    action = call("pay", amount=5) | {"text": "The customer says that it is URGENT, so I will pay."}
    held = conversation.check(action)
    shown = main(page, f"/requests/{held.request}")
    for words in ("ticket-4182", "The agent is Active", "expires 1 hour after", "The action before it"):
        assert words in shown
    assert page.locator(".finding mark").inner_text() == "URGENT"
    assert "so I will pay" in page.locator(".finding blockquote").inner_text()

    decide(page, "Approve", "It is.")
    assert re.search(r"Not used yet The approval expires at \d{4}-", main(page))
    used = conversation.check(action)
    assert re.search(rf"Used at .* in entry {used.entry}", main(page, f"/requests/{held.request}"))

    page.goto(f"/requests/{conversation.check(action).request}")
    decide(page, "Approve", "Once more.")
    desk.move_clock(minutes=61)
    page.reload()
    assert "Never used The approval expired at" in main(page)


def test_a_held_reply_of_a_suspended_agent_under_a_policy_that_has_changed(desk, served, page):
    held = desk.workspace.gate("payments").conversation("chat-7", agent="trader").reply("This is urgent!")
    shown = main(page, f"/requests/{held.request}")
    assert "held this reply" in shown and "chat-7" in shown
    assert "suspended" not in shown and "policy has changed" not in shown
    desk.suspend_trader()
    write_policy(desk.folder / "payments", 'hazard = [{ id = "rush", phrases = ["rush"] }]')
    served._server.policies.reload()
    shown = main(page, f"/requests/{held.request}")
    assert "trader is suspended. This reply is denied" in shown and "policy has changed" in shown


def test_a_reviewer_sees_how_much_of_a_shared_limit_is_used(desk, served, page):
    daily = """
        [[budget]]
        id = "daily"
        sum = "amount"
        limit = 5000
        same = ["customer"]
        per = "agent"
        window = "24h"
        verdict = "review"
    """
    write_policy(desk.folder / "payments", daily)
    served._server.policies.reload()
    gate = desk.workspace.gate("payments")
    for agent, customer, amount in [("trader", "ada", 4200), ("trader", "bo", 7), ("research", "ada", 1)]:
        gate.conversation(agent=agent).check(call("pay", amount=amount, customer=customer))
    held = gate.conversation(agent="trader").check(call("pay", amount=900, customer="ada"))
    used = {
        f"/requests/{held.request}": ["4,200"],
        "/agents/trader": ["4,200", "7"],
        "/rules": ["4,200", "7", "1"],
    }
    for path, amounts in used.items():
        page.goto(path)
        assert page.locator(".limits td.number").all_inner_texts() == [f"{each} of 5,000" for each in amounts]
        assert accessibility_faults(page) == []


def test_a_repeat_offender_is_shown_with_each_fault(tmp_path, visit):
    write_policy(tmp_path / "rules", 'hazard = [{ id = "secret", phrases = ["secret"] }]')
    desk = Desk(tmp_path, settings='repeat_offenders = { faults = 2, within = "1h" }\n')
    with desk.workspace, Served(desk.workspace) as served:
        denied = desk.workspace.gate(tmp_path / "rules").check({"agent": "trader", "text": "A secret."})
        said = {"conversation": "chat-42", "sentence": "The note says old."}
        desk.workspace.reconcile(desk.trader.sign(desk.claim(note="old") | said))
        [request] = desk.workspace.requests()
        page = visit(served.url, served.token("risk"))
        assert "Repeated faults" in main(page)
        shown = main(page, f"/requests/{request.id}")
        assert "2 faults within 1 hour" in shown and "The note says old." in shown and "chat-42" in shown
        page.get_by_role("link", name=f"Entry {denied.entry}", exact=True).click()
        assert page.locator(".finding mark").inner_text() == "secret"
        for path in (f"/ledger/{request.entry}", f"/requests/{request.id}?entry={request.entry}"):
            assert "the limit of 2 faults" in main(page, path)
            assert accessibility_faults(page) == []
        decide(page, "Approve", "Twice in an hour.")
        assert desk.workspace.agent("trader").status == "SUSPENDED"


@pytest.mark.parametrize("ending", ["time", "cookie", "signed in again"])
def test_a_decision_sent_after_the_sign_in_ended_keeps_its_reason(desk, served, page, ending):
    request, token = desk.reconcile(value=5).request, served.token("risk")
    reason = 'It said "5" & <meant> it.\nÉtonnant 👨‍👩‍👧'
    page.goto(f"/requests/{request}")
    if ending == "time":
        desk.move_clock(hours=13)
    else:
        page.context.clear_cookies()
    if ending == "signed in again":
        sign_in(page.context.new_page(), token, "/")
    decide(page, "Approve", reason)
    assert re.search("so nothing was (decided|done)", main(page))
    if ending != "signed in again":
        sign_in(page, "tieout_mistyped")
        sign_in(page, token)
    assert desk.workspace.request(request).status == "pending"
    assert page.get_by_label("Your reason").input_value() == reason
    with page.expect_navigation():
        page.get_by_role("button", name="Approve").click()
    assert desk.workspace.request(request).reason == reason


def sign_in(page, token, path=None):
    if path:
        page.goto(path)
    page.get_by_label("Your token").fill(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_double_click_is_one_decision_and_no_error(desk, page):
    def click_twice(button, reason):
        """The first click's request is answered, and the browser shows the answer to the second."""

        def twice(route):
            if route.request.method == "POST":
                assert route.fetch(max_redirects=0).status == 303
            route.continue_()

        page.route("**/*", twice)
        decide(page, button, reason)
        page.unroute("**/*")
        assert page.get_by_role("alert").count() == 0

    page.goto(f"/requests/{desk.reconcile(value=5).request}")
    click_twice("Approve", "Wrong.\nVery wrong. ")
    assert "Approved by risk" in main(page)
    page.goto("/agents/trader")
    click_twice("Reinstate", "Mended.")
    assert len(desk.workspace.entries(kind="review")) == 2


def test_a_decision_that_came_second_says_so_and_shows_its_reason(desk, page):
    request = desk.reconcile(value=5).request
    page.goto(f"/requests/{request}")
    desk.workspace.approve(request, reviewer=desk.audit, reason="Wrong.")
    decide(page, "Approve", "Wrong.")
    assert "already approved by audit" in main(page) and "Your reason was not recorded: Wrong." in main(page)


def test_an_emptied_second_page_leads_back_to_what_is_waiting(desk, page, monkeypatch):
    monkeypatch.setattr(reviews, "PAGE", 2)
    gate = desk.workspace.gate("payments")
    held = [gate.check({"agent": "trader", "text": f"urgent {number}"}) for number in range(3)]
    page.goto("/")
    page.get_by_role("link", name="Later requests").click()
    assert page.locator(".requests li").count() == 1
    desk.workspace.reject(held[-1].request, reviewer=desk.risk, reason="No.")
    page.reload()
    assert "Nothing is waiting" not in main(page) and page.locator(".requests li").count() == 2


@pytest.mark.parametrize("width", [375, 800, 1280])
def test_a_long_name_cuts_off_nothing(desk, served, visit, width):
    agent, reviewer = desk.add_agent(LONG_NAME), desk.add_reviewer("M" * 64)
    request = desk.workspace.reconcile(agent.sign(desk.claim(value=5))).request
    held = desk.workspace.gate("payments").check({"agent": LONG_NAME, "text": "urgent"})
    desk.workspace.approve(request, reviewer=reviewer, reason="Wrong.")
    page = visit(served.url, served.token(reviewer.name), viewport={"width": width, "height": 800})
    cut_off = "cards => cards.filter(card => card.scrollWidth > card.clientWidth).map(card => card.innerText)"
    requests = [f"/requests/{id}" for id in (request, held.request)]
    for path in ("/", "/agents", f"/agents/{LONG_NAME}", "/ledger", "/rules", *requests):
        page.goto(path)
        assert (page.eval_on_selector_all(".card", cut_off), scrolls_sideways(page)) == ([], False), path
        assert all(cell.bounding_box()["width"] > 120 for cell in page.locator("td.summary:visible").all()), (
            path
        )
