"""The reports: links from each rule to its findings, JUnit XML, and a comparison's headline."""

import json
from xml.etree import ElementTree

import pytest

import tieout
from support.browser import DESKTOP, accessibility_faults, chromium
from support.chats import SHOP, agent, sale, user, write_log, write_policy

PROMISE = 'hazard = [{ id = "promise", phrases = ["guaranteed"] }]\n'


def outcomes(xml):
    return {
        case.get("name"): [child.tag for child in case]
        for case in ElementTree.fromstring(xml).iter("testcase")
    }


@pytest.mark.parametrize("most_shown", [1000, 2])
def test_each_finding_and_gap_is_reached_from_its_rule(
    tmp_path, cli, missing_program, monkeypatch, most_shown
):
    monkeypatch.setattr("tieout.reports.replay.MOST_SHOWN", most_shown)
    log = write_log(tmp_path, sale()[3:], *(sale(40, 50 + n) for n in range(7)), sale()[3:])
    cli("replay", write_policy(tmp_path), log, "--html", "report.html")
    with chromium(missing_program) as browser:
        page = browser.new_page(viewport=DESKTOP, bypass_csp=True)
        page.goto((tmp_path / "report.html").as_uri())
        page.get_by_text("All 7 findings").click()
        reached = []
        for link in page.locator(".places a").all():
            link.click()
            assert page.locator(".note:target").is_visible()
            reached.append(page.inner_text(".note:target"))
        assert [str(50 + n) in text for n, text in enumerate(reached[:7])] == 7 * [True]
        assert ["no-quote" in text for text in reached[7:]] == [True, True]
        assert accessibility_faults(page) == []


def test_a_page_spells_out_characters_that_would_reverse_its_words(tmp_path, cli):
    talk = {"id": "é\u202e\x00", "messages": [user("Order \u202e21"), *sale(40, 80)]}
    cli("replay", write_policy(tmp_path), write_log(tmp_path, talk), "--html", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "id é\\u202e\\x00" in page and "Order \\u202e21" in page
    assert "\u202e" not in page


def test_junit_has_a_test_for_each_conversation_and_a_gap_is_no_pass(tmp_path, cli):
    odd = {"id": "<&\x1b>", "messages": sale(40, 80)}
    log = write_log(tmp_path, sale(), odd, sale()[3:], {"note": "no conversation"})
    done = cli("replay", write_policy(tmp_path), log, "--junit", "-")
    assert done.exit_code == 1
    assert outcomes(done.stdout) == {
        "conversation 0": [],
        "conversation 1 (<&\\x1b>)": ["failure"],
        "conversation 2": ["error"],
        "line 4": ["error"],
    }
    totals = ElementTree.fromstring(done.stdout).attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("4", "1", "2")


def test_a_finding_in_shadow_fails_no_test(tmp_path, cli):
    policy, log = write_policy(tmp_path, f"shadow = true\n{SHOP}"), write_log(tmp_path, sale(40, 80))
    cli("replay", policy, log, "--junit", "out.xml")
    assert outcomes((tmp_path / "out.xml").read_bytes()) == {"conversation 0": ["system-out"]}
    assert cli("replay", policy, log, "--junit", log).exit_code == 2
    assert cli("replay", policy, log, "--junit", "-", "--json").exit_code == 2


@pytest.mark.parametrize(("flags", "unreached"), [([], "skipped"), (["--strict"], "failure")])
def test_junit_of_a_policy_s_cases(tmp_path, cli, flags, unreached):
    policy = write_policy(tmp_path, PROMISE)
    (policy / "tests.toml").write_text(
        'case = [{ name = "right", action.reply = "Hi.", verdict = "allow" },\n'
        '        { name = "wrong", action.reply = "Hi.", verdict = "deny" }]'
    )
    done = cli("policy", "test", policy, "--junit", "-", *flags)
    assert (done.exit_code, list(outcomes(done.stdout).values())) == (1, [[], ["failure"], [unreached]])
    assert "expected deny, got allow" in done.stdout
    assert cli("policy", "test", policy, "--junit", policy / "tests.toml").exit_code == 2


def test_without_replies_a_finding_on_a_reply_is_marked_as_unseen_live(tmp_path, cli):
    arguments = "replay", write_policy(tmp_path, PROMISE), write_log(tmp_path, [agent("It is guaranteed.")])
    done = cli(*arguments, "--json")
    assert (done.exit_code, json.loads(done.stdout)["findings"][0]["replay_only"]) == (1, True)
    printed = cli(*arguments).stdout
    assert "The live gate might not see this." in printed and "no [replies] table" in printed


def test_with_replies_a_false_one_fails_the_replay_and_would_be_stopped_live(tmp_path, cli):
    talk = [user("Cancel order A-1041."), agent("I've cancelled order A-1041. It is guaranteed.")]
    done = cli("replay", write_policy(tmp_path, f"{PROMISE}[replies]"), write_log(tmp_path, talk), "--json")
    found = [
        (each["rule"], each["tool"], "replay_only" in each) for each in json.loads(done.stdout)["findings"]
    ]
    assert (done.exit_code, found) == (1, [("promise", None, False), ("not-done", None, False)])


@pytest.mark.parametrize("logs", [["log.jsonl"], ["."], ["log.jsonl", "log.jsonl"]])
def test_replay_without_a_policy_points_to_scan(tmp_path, cli, logs):
    write_log(tmp_path, sale())
    done = cli("replay", *logs)
    assert (done.exit_code, f"tieout scan {' '.join(logs)}" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("reference", "candidate", "headline"),
    [
        ("whole", "short", "Losses rose from the reference (whole.json) to the candidate (short.json)."),
        ("short", "whole", "Losses fell from the reference (short.json) to the candidate (whole.json), and"),
        ("short", "wrong", "to the candidate (wrong.json), though some fell."),
        ("whole", "whole", "Losses neither rose nor fell"),
    ],
)
def test_a_comparison_s_headline_says_whether_losses_rose(tmp_path, cli, reference, candidate, headline):
    for name, rows in {"whole": "1,a\n2,b\n", "short": "1,a\n", "wrong": "1,a\n2,x\n"}.items():
        (tmp_path / f"{name}.csv").write_text(f"id,v\n{rows}")
    (tmp_path / "base.csv").write_text("id,v\n1,a\n2,b\n")
    for name in {reference, candidate}:
        cli("drill", "base.csv", f"{name}.csv", "--key", "id", "--out", f"{name}.json")
    done = cli("compare", f"{reference}.json", f"{candidate}.json", "--html", "change.html")
    assert headline in done.stdout.splitlines()[0]
    page, opening = (tmp_path / "change.html").read_text(), done.stdout.partition("(")[0]
    checksum = tieout.Receipt.load(tmp_path / f"{reference}.json").payload_sha256
    assert f"<h1>{opening}(first receipt, {checksum[:8]})" in page and ".json" not in page
