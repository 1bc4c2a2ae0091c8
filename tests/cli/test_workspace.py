"""The commands around a workspace, as a user types them."""

import json
from pathlib import Path

import pytest

import tieout
from support.desk import PROFILE
from tieout.workspace.ledger import audit_pack


def test_from_init_to_audit(cli, database_url):
    def run(line, code=0, out=None):
        done = cli(*line.split())
        assert done.exit_code == code, done.output
        if out:
            Path(out).write_text(done.stdout, encoding="utf-8")
        return json.loads(done.stdout) if "--json" in line else done.stdout

    run(f"init --database {database_url}")
    with Path("tieout.toml").open("a") as settings:
        settings.write('\n[connections]\nbooks = "books.csv"\n')
    Path("books.csv").write_text("id,total\nA,10.50\n")
    Path("p.toml").write_text('name = "p"\n[source]\nconnection = "books"\n')
    run("agent add trader --key-out trader.key")
    run("reviewer add risk --key-out risk.key")
    assert "version 1" in run("profile put p.toml")
    assert run("profile show p") == Path("p.toml").read_text()
    assert [version["version"] for version in run("profile history p --json")] == [1]

    Path("claim.json").write_text('{"profile": "p", "subject": {"id": "A"}, "state": {"total": 99}}')
    run("sign claim.json --key trader.key", out="envelope.json")
    verdict = run("reconcile envelope.json --evidence-out bundle.json --json", 1)
    assert (verdict["status"], verdict["score"]) == ("SUSPENSION_PENDING_APPROVAL", 1)
    request = verdict["request"]
    assert [(found["id"], found["agent"]) for found in run("review list --json")] == [(request, "trader")]
    assert "total  differs  99     10.50" in run(f"review show {request}")
    run(f"review approve {request} --key trader.key --reason Mine", 2)
    run(f"review approve {request} --key risk.key --reason Wrong")
    assert [(agent["name"], agent["status"]) for agent in run("agent list --json")] == [
        ("trader", "SUSPENDED")
    ]
    assert "ACTIVE" in run("agent reinstate trader --key risk.key --reason Fixed")
    assert "reinstated" in run("agent history trader")

    run("ledger checkpoint", out="checkpoint.txt")
    pending = run("key rotate attestor --pending --json")["id"]
    run(f"key activate {pending}")
    assert "deprecated" in run("key list")
    run("trust export", out="trust.json")
    run("ledger export ledger.jsonl")
    run(f"ledger bundle {verdict['entry']} --since checkpoint.txt", out="later.json")
    Path("tieout.toml").unlink()
    for checked in (
        "bundle.json",
        "later.json --checkpoint checkpoint.txt",
        "ledger.jsonl --checkpoint checkpoint.txt",
    ):
        assert run(f"verify {checked} --trust trust.json").startswith("VERIFIED")
    Path("ledger.jsonl").write_bytes(Path("ledger.jsonl").read_bytes()[:-300])
    assert "the 8 before it are sound" in run("verify ledger.jsonl --trust trust.json", 1)


def test_json_lines_are_signed_and_reconciled_together(cli, desk):
    claims = [desk.claim(), desk.claim() | {"subject": {}}, desk.claim(note="old")]
    signed = cli("sign", "-", "--key", "trader.key", stdin="\n".join(map(json.dumps, claims))).stdout
    done = cli("reconcile", "-", stdin=signed)
    assert (done.exit_code, done.stdout.splitlines()[-1]) == (
        3,
        "3 claims: 1 CERTIFIED, 1 UNVERIFIED, 1 LOGGED",
    )
    done = cli("reconcile", "-", "--json", stdin=signed + "{}\n")
    assert (done.exit_code, [verdict["status"] for verdict in json.loads(done.stdout)][2:]) == (
        1,
        ["LOGGED", "REJECTED"],
    )


def test_an_agent_needs_no_key_until_it_signs_claims(cli, desk):
    files = set(desk.folder.rglob("*.key"))
    assert "key rotate support --key-out support.key" in cli("agent", "add", "support").stdout
    assert set(desk.folder.rglob("*.key")) == files

    Path("policy").mkdir()
    Path("policy/policy.toml").write_text("[replies]\n")
    assert desk.workspace.gate("policy").conversation(agent="support").reply("Hello.")

    assert cli("key", "rotate", "support", "--key-out", "support.key").exit_code == 0
    assert (
        desk.workspace.reconcile(tieout.Signer.load("support.key").sign(desk.claim())).status == "CERTIFIED"
    )
    assert desk.verify().verified


def test_a_key_that_nobody_holds_is_named_and_never_too_old(cli, desk, monkeypatch):
    # Stored workspaces depend on this very key being derived from the name.
    assert desk.workspace.add_agent("support").public_key == "F8TouiIU0WXi2Dc+9gQ7FY49TiwRdV3i+tGNMuDkWjs="
    desk.move_clock(days=91)
    monkeypatch.setattr("tieout.values.timestamps.utc_now", desk.runtime.clock)
    listed = cli("key", "list")
    assert listed.stdout.endswith("added without one: support\n")
    assert ("the key of trader is" in listed.stderr, "support" in listed.stderr) == (True, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reconcile damaged.jsonl", "damaged.jsonl:2:"),
        ("reconcile good.json --evidence-out nowhere/bundle.json", "nowhere/bundle.json: cannot be written"),
        ("sign good.json --key trader.key", "good.json: payloadType: unknown option"),
        ("sign claim.json --key tieout.toml", "tieout.toml: not a tieout key file"),
        ("agent add ../x --key-out x.key", "must be 1 to 64 letters"),
        ("reviewer add x", "--key-out"),
        ("review show r99", "no request has the id 'r99'"),
        ("profile put claim.json", "claim.json:1:1: not valid TOML"),
        ("profile show acount", "did you mean 'account'?"),
        ("ledger bundle 99", "no entry 99"),
        ("verify good.json --trust claim.json", "claim.json: "),
        ("init", "already holds a workspace"),
        ("agent list --config elsewhere/tieout.toml", "cannot be read"),
    ],
)
def test_bad_input_is_one_message_and_nothing_is_written(cli, desk, line, message):
    Path("claim.json").write_text(json.dumps(desk.claim()))
    Path("good.json").write_text(json.dumps(desk.trader.sign(desk.claim())))
    Path("damaged.jsonl").write_text(Path("good.json").read_text() + '\n{"payload": \n')
    before = desk.workspace.checkpoint(), sorted(Path().iterdir())
    done = cli(*line.split())
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert (desk.workspace.checkpoint(), sorted(Path().iterdir())) == before


def test_the_workspace_is_found_above_by_option_or_by_variable(cli, desk, tmp_path_factory, monkeypatch):
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert cli("profile", "show", "account").stdout == PROFILE
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert "run `tieout init`" in cli("agent", "list").stderr
    assert cli("--config", desk.config, "agent", "list").exit_code == 0
    monkeypatch.setenv("TIEOUT_CONFIG", str(desk.config))
    assert cli("agent", "list").exit_code == 0


def test_an_agents_text_cannot_drive_the_reviewers_terminal(cli, desk):
    text = "\x1b]0;x\x07[bold]\u202e"
    shown = cli("review", "show", desk.reconcile(value=text, **{text: 1}).request).stdout
    assert "[bold]" in shown
    assert all(line.isprintable() for line in shown.split("\n"))


def test_a_claim_of_16_mib_and_64_levels_goes_all_the_way(cli, desk):
    deep = 1
    for _ in range(64):
        deep = {"in": deep}
    Path("claim.json").write_text(json.dumps(desk.claim(note="x" * 16 * 2**20, deep=deep)))
    signed = cli("sign", "claim.json", "--key", "trader.key").stdout
    assert "SUSPENSION_PENDING_APPROVAL" in cli("reconcile", "-", stdin=signed).stdout
    assert desk.verify().verified


def test_the_wrong_file_for_verify_is_bad_input_and_not_tampering(desk, cli):
    desk.export()
    (desk.folder / "trust.json").write_text(cli("trust", "export").stdout)
    (desk.folder / "checkpoint.txt").write_text(desk.workspace.checkpoint(), "utf-8")
    (desk.folder / "audit.zip").write_bytes(b"".join(audit_pack.pieces(desk.runtime)))
    for evidence, trust, checkpoint, fault in [
        ("audit.zip", "trust.json", "checkpoint.txt", "audit.zip: is a ZIP file; unpack it"),
        ("trust.json", "trust.json", "checkpoint.txt", "trust.json: is a trust file"),
        ("checkpoint.txt", "trust.json", "checkpoint.txt", "checkpoint.txt: is a checkpoint"),
        ("ledger.jsonl", "risk.key", "checkpoint.txt", "risk.key: not a trust file"),
        ("ledger.jsonl", "trust.json", "trust.json", "trust.json: not a checkpoint"),
    ]:
        done = cli("verify", evidence, "--trust", trust, "--checkpoint", checkpoint)
        assert (done.exit_code, fault in done.stderr) == (2, True), done.output


def test_a_truth_value_kept_as_a_number_gets_advice(cli, tmp_path):
    (tmp_path / "record.json").write_text('{"active": 1}')
    assert 'type = "boolean"' in cli("score", "-", "record.json", stdin='{"active": true}').stdout


def test_showing_evidence_that_does_not_verify_fails(desk, cli, monkeypatch):
    verdict = desk.reconcile(value=5)
    commands = [("review", "show", verdict.request), ("ledger", "show", verdict.entry)]
    assert [cli(*command).exit_code for command in commands] == [0, 0]
    monkeypatch.setattr("tieout.evidence.trust.Trust.is_signed", lambda *_: False)
    assert [cli(*command, *form).exit_code for command in commands for form in ([], ["--json"])] == [1] * 4
