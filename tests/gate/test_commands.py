"""`gate`, and `policy check`, `test` and `build`."""

import json
import subprocess
import sys

import pytest

from support.policies import TRADING

HAZARD = '[[hazard]]\nid = "a"\nphrases = ["x"]\n'
SCHEMA = '[schemas.pay]\ntype = "object"\nproperties.amount.type = "number"\n'
QUOTE = '[[quote]]\nid = "q"\n[money.pay]\namount = "args.amount"\n'


@pytest.fixture
def without_opa(monkeypatch, tmp_path):
    def take_away():
        monkeypatch.delenv("TIEOUT_OPA", raising=False)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setenv("TIEOUT_CACHE", str(tmp_path / "empty"))

    return take_away


@pytest.mark.parametrize(
    ("settings", "parts", "message"),
    [
        ("", {}, "the policy is empty"),
        ("[[hazard]\n", {}, "policy.toml:1"),
        (HAZARD + 'verdcit = "deny"', {}, "policy.toml:4"),
        (HAZARD + 'verdcit = "deny"', {}, "'verdict'"),
        (HAZARD + HAZARD, {}, "already the id of the rule on line 1"),
        ('[[hazard]]\nid = "a"\nphrases = [" - "]', {}, "policy.toml:3"),
        ('[[sequence]]\nid = "a"', {}, "needs 'after' or 'at_most'"),
        ('[[budget]]\nid = "a"\nsum = "x"\nlimit = -1', {}, "policy.toml:4"),
        (HAZARD, {"files": {"rules.toml.txt": ""}}, "would not be read"),
        ("", {"policy": "allow if {"}, "policy.rego:"),
        (SCHEMA, {"policy": 'allow if {\ninput.tool == "pay"\ninput.args.amuont < 5\n}'}, "policy.rego:4"),
        (SCHEMA, {"policy": 'allow if startswith(input.args.amount, "a")'}, "policy.rego:2"),
        (SCHEMA + '[[budget]]\nid = "a"\nsum = "amonut"\nlimit = 1', {}, "did you mean 'amount'"),
        (SCHEMA + QUOTE + 'people = "args.nigths"', {}, "has no argument 'nigths'"),
        (SCHEMA + QUOTE + 'quantity = "args.nigths"', {}, "has no argument 'nigths'"),
    ],
)
def test_check_names_file_line_and_cause(cli, folder_of, settings, parts, message):
    done = cli("policy", "check", folder_of(settings, **parts))
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    "action",
    [
        "",
        "[]",
        "{}",
        '{"tool": 5}',
        '{"tool": "a", "arg": {}}',
        '{"tool": "a", "now": "soon"}',
        '{"tool": "a", "history": 5}',
    ],
)
def test_a_malformed_action_is_exit_2(cli, folder_of, action):
    done = cli("gate", folder_of(HAZARD), "-", stdin=action)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_check_knows_that_rego_may_ask_whether_an_action_is_a_reply(cli, folder_of, opa):
    done = cli("policy", "check", folder_of(logic='deny contains "No promises." if input.reply'))
    assert (done.exit_code, done.stderr) == (0, "")


def test_an_agents_text_cannot_drive_the_terminal(cli, folder_of):
    done = cli("gate", folder_of(HAZARD), "-", stdin=json.dumps({"tool": "a", "args": {"\x1b[2J[red]": "x"}}))
    assert (done.exit_code, "\x1b" in done.stdout, "[red]" in done.stdout) == (1, False, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_the_same_policy(cli, opa, tmp_path, encoding):
    for file in TRADING.iterdir():
        (tmp_path / file.name).write_text(file.read_text("utf-8"), encoding, newline="\r\n")
    assert cli("policy", "test", tmp_path, "--strict").exit_code == 0


def test_the_trading_example_is_clean_and_every_rule_is_tested(cli, opa):
    assert json.loads(cli("policy", "check", TRADING, "--json").stdout)["warnings"] == []
    assert "every rule reached" in cli("policy", "test", TRADING, "--strict").stdout
    printed = subprocess.check_output([sys.executable, TRADING.with_name("agent.py")], text=True)
    assert [line.split()[0] for line in printed.splitlines()] == ["Denied:", "Placed:", "Held", "Denied:"]


def test_test_reports_failures_and_unreached_rules(cli, folder_of):
    cases = '[[case]]\nname = "first"\naction.text = "x"\nverdict = "{}"'
    settings = HAZARD + '[[hazard]]\nid = "b"\nphrases = ["y"]'
    passing = folder_of(settings, files={"tests.toml": cases.format("deny")})
    done = cli("policy", "test", passing)
    assert (done.exit_code, "no case reaches  b  policy.toml:4" in done.stdout) == (0, True)
    assert cli("policy", "test", passing, "--strict").exit_code == 1
    done = cli("policy", "test", folder_of(settings, files={"tests.toml": cases.format("allow")}))
    assert (done.exit_code, "expected allow, got deny" in done.stdout) == (1, True)
    assert cli("policy", "test", folder_of(settings, files={"tests.toml": ""})).exit_code == 2
    without_cases = cli("policy", "test", folder_of(settings))
    assert (without_cases.exit_code, "with a [[case]]" in without_cases.stderr) == (2, True)


def test_a_bundle_runs_without_opa_and_a_folder_says_how_to_get_it(
    cli, opa, without_opa, folder_of, tmp_path
):
    assert cli("policy", "build", TRADING, "--out", "trading.bundle").exit_code == 0
    without_opa()
    action = '{"tool": "get_quote"}'
    assert cli("gate", "trading.bundle", "-", stdin=action).exit_code == 0
    assert cli("gate", folder_of(HAZARD), "-", stdin=action).exit_code == 0
    done = cli("gate", TRADING, "-", stdin=action)
    assert (done.exit_code, "tieout install-opa" in done.stderr) == (2, True)

    bundle = tmp_path / "trading.bundle"
    bundle.write_bytes(bundle.read_bytes()[:-20])
    assert cli("gate", bundle, "-", stdin=action).exit_code == 2


def test_a_stale_bundle_in_the_folder_is_not_used(cli, folder_of):
    folder = folder_of(policy="allow := true")
    cli("policy", "build", folder)
    (folder / "policy.rego").write_text("package tieout.policy\nallow := false")
    assert cli("gate", folder, "-", stdin='{"tool": "a"}').exit_code == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_rego_runs_under_a_cap_on_addresses(opa, tmp_path):
    script = 'ulimit -v 2000000; "$0" -m tieout policy test "$1"'
    assert subprocess.run(["sh", "-c", script, sys.executable, TRADING], cwd=tmp_path).returncode == 0
