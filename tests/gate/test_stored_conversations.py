"""What a workspace keeps of a conversation: under which name, how often, and through faults and upgrades."""

import datetime as dt
import json
import subprocess
import sys
from base64 import b64decode
from select import select

import pytest
import sqlalchemy

import tieout
from support import release
from support.policies import answered, call, made, outcome, write_policy
from tieout.gate.memory import LocalMemory
from tieout.gate.policy import Policy
from tieout.store import conversations
from tieout.workspace.access import signing_in, tokens
from tieout.workspace.gate.stored_memory import MemoryRows, StoredMemory

RULES = """
budget = [
  { id = "cap", tools = ["pay"], sum = "amount", limit = 100 },
  { id = "daily", tools = ["refund"], sum = "amount", limit = 100, per = "all", window = "24h" },
]
hazard = [{ id = "urgent", phrases = ["urgent"], verdict = "review" }]
confirmation = [{ id = "agreed", tools = ["cancel"] }]
"""
TRADER = {"agent": "trader"}


@pytest.fixture
def policy(tmp_path):
    return write_policy(tmp_path / "shop", RULES)


@pytest.mark.parametrize("stored", [False, True])
def test_a_budget_is_the_same_whether_the_conversation_or_the_action_names_the_agent(desk, policy, stored):
    gate = desk.workspace.gate(policy) if stored else tieout.Gate.load(policy)
    assert gate.conversation("job", agent="trader").check(call("pay", amount=60))
    assert not gate.conversation("job").check(call("pay", amount=41) | TRADER)
    failing = gate.conversation("job").check(call("pay", amount=40) | TRADER)
    assert not gate.conversation("job", agent="trader").check(call("pay", amount=1))
    gate.conversation("job").record(failing.ticket, failed=True)
    assert gate.conversation("job", agent="trader").check(call("pay", amount=40))
    assert gate.conversation("job", agent="research").check(call("pay", amount=100))


def test_a_budget_stays_spent_when_its_policy_is_listed_renamed_and_unlisted(desk, policy, tmp_path):
    write_policy(tmp_path / "bank", RULES.replace("urgent", "secret"))
    settings = desk.config.read_text()

    def spend(listed, name, amount):
        desk.config.write_text(settings + listed)
        with tieout.open(desk.folder) as workspace:
            chat = workspace.gate(name).conversation("job", agent="trader")
            return [chat.check(call(tool, amount=amount)).allowed for tool in ("pay", "refund")]

    assert spend("", policy, 100) == [True, True]
    assert spend('policies.shop = "shop"', "shop", 1) == [False, False]
    assert spend('policies = { shop = "shop", bank = "bank" }', "bank", 100) == [True, True]
    assert spend('policies.loans = "bank"', "loans", 1) == [False, False]
    assert spend("", tmp_path / "bank", 1) == [False, False]


def test_an_approval_given_after_an_entry_from_a_fast_clock_is_usable_and_still_expires(desk, policy):
    gate, urgent = desk.workspace.gate(policy), call("look", note="urgent") | TRADER
    desk.move_clock(days=365)
    gate.check(call("look") | TRADER)
    desk.move_clock(days=-365)
    desk.workspace.approve(gate.check(urgent).request, reviewer=desk.risk, reason="It is due.")
    assert gate.check(urgent)
    desk.workspace.approve(gate.check(urgent).request, reviewer=desk.risk, reason="It is due.")
    desk.move_clock(hours=2)
    gate.check(call("look") | TRADER)
    desk.move_clock(hours=-2)
    assert gate.check(urgent).verdict == "review"


def test_a_reviewer_can_sign_in_after_an_entry_from_a_fast_clock(desk, policy):
    gate = desk.workspace.gate(policy)
    desk.move_clock(days=365)
    gate.check(call("look") | TRADER)
    desk.move_clock(days=-365)
    secret = tokens.add(desk.runtime, "risk", lifetime=dt.timedelta(days=30))[1]
    cookie = signing_in.sign_in(desk.runtime, secret, "127.0.0.1")
    assert signing_in.signed_in(desk.runtime, cookie).name == "risk"
    desk.move_clock(days=31)
    gate.check(call("look") | TRADER)
    desk.move_clock(days=-31)
    assert signing_in.signed_in(desk.runtime, cookie) is None
    assert [state for _, state in tokens.states(desk.runtime)] == ["expired"]


CHAT = [
    {"role": "user", "content": "Please cancel order 7. My code word is marzipan."},
    {"role": "assistant", "content": "Shall I cancel order 7?"},
    {"role": "user", "content": "Yes, go ahead."},
]


@pytest.mark.parametrize("alone", [False, True])
def test_a_message_stands_once_in_the_ledger_and_decisions_are_still_recomputed(any_desk, policy, cli, alone):
    gate = any_desk.workspace.gate(policy)
    check = (gate if alone else gate.conversation("job", agent="trader")).check
    decisions = [check(call("cancel", order=7) | TRADER | {"history": CHAT}) for _ in range(3)]
    assert decisions[0].allowed
    lines = any_desk.export().read_text().splitlines(keepends=True)
    assert sum(b64decode(json.loads(line)["envelope"]["payload"]).count(b"marzipan") for line in lines) == 1
    assert any_desk.verify().verified

    exported = ("--ledger", any_desk.folder / "ledger.jsonl", "--policy", policy)
    for options in ((), exported):
        assert json.loads(cli("policy", "recompute", *options, "--json").stdout)["same"] == 3
        assert cli("policy", "recompute", decisions[-1].entry, *options).exit_code == 0
        # An entry that is named twice does not make up for one that is no decision.
        assert cli("policy", "recompute", *[decisions[-1].entry] * 2, 0, *options).exit_code == 2
    exported[1].write_text("".join(lines[decisions[1].entry :]))
    done = cli("policy", "recompute", *exported)
    assert (done.exit_code, "not checked  2 of the decisions" in done.stdout) == (3, True)


def test_rows_are_found_by_a_conversations_id_and_only_content_holds_its_words(any_desk, tmp_path):
    rules = """
    sequence = [{ id = "once", tools = ["mail"], at_most = 1, same = ["to"], per = "all" }]
    facts.people = { results = ["mail"], key = "to" }
    """
    gate = any_desk.workspace.gate(write_policy(tmp_path / "mail", rules))
    for agent in ("trader", None):
        gate.conversation("marzipan", agent=agent).add(
            [made("mail", {"to": "marzipan"}), answered({"to": "marzipan"})]
        )
    with any_desk.runtime.database.writing() as db:
        keys = conversations.keys_of(db, "marzipan", [], [])
        assert len(keys) == 2
        for table in ("tallies", "shares"):
            assert "marzipan" not in repr(db.execute(sqlalchemy.text(f"select * from {table}")).all())
        assert "marzipan" not in repr(db.execute(sqlalchemy.select(conversations.memories.c.key)).all())
        db.execute(conversations.memories.delete().where(conversations.memories.c.conversation.in_(keys)))
        db.execute(conversations.conversations.delete().where(conversations.conversations.c.key.in_(keys)))
    assert not gate.conversation("marzipan", agent="trader").check(call("mail", to="marzipan"))


def test_stored_memory_answers_as_memory_in_the_process_does(any_desk):
    database, local, keys = any_desk.runtime.database, LocalMemory(), [f"key {n}" for n in range(300)]
    rounds = [
        [("put", key, 1) for key in keys[:280]] + [("put_new", keys[0], 2), ("put_new", keys[290], 2)],
        [("put_new", keys[1], 3), ("put_new", keys[291], 3), ("put_new", keys[291], 4), ("delete", keys[2])],
        [("delete", keys[3]), ("put_new", keys[3], 5), ("put_new", keys[292], 5), ("delete", keys[292])],
        [],
    ]
    for changes in rounds:
        rows = MemoryRows("conversation", database.reading, is_new=False)
        stored = StoredMemory(rows, trusted=True)
        for memory in (local, stored):
            for name, *given in changes:
                getattr(memory.part("part"), name)(*given)
        assert stored.part("part").get_many(keys, int) == local.part("part").get_many(keys, int)
        assert stored.get(keys[0], int) is None
        with database.writing() as db:
            rows.save(db)


def test_a_limit_that_moves_during_a_decision_is_read_again_and_rego_runs_once(
    desk, tmp_path, opa, monkeypatch
):
    gate = desk.workspace.gate(write_policy(tmp_path / "rego", RULES, policy="allow if not input.args.bad"))
    ask, asked = Policy.ask_rego, []

    def spend_meanwhile(policy, case):
        asked.append(case.action.agent)
        if case.action.agent == "trader":
            assert gate.conversation(agent="research").check(call("refund", amount=60))
        return ask(policy, case)

    monkeypatch.setattr(Policy, "ask_rego", spend_meanwhile)
    assert outcome(gate.conversation(agent="trader").check(call("refund", amount=60))) == "deny: daily"
    assert asked == ["trader", "research"]


SPEND = """
import sys, tieout
with tieout.open(sys.argv[1]) as workspace:
    chat = workspace.gate(sys.argv[2]).conversation(sys.argv[3], agent="trader")
    print("ready", flush=True)
    sys.stdin.readline()
    while decision := chat.check({"tool": "refund", "args": {"amount": 0.7}}):
        print(decision.entry, flush=True)
"""


def test_eight_processes_spend_a_shared_limit_exactly_though_some_are_killed(any_desk, policy):
    command = [sys.executable, "-c", SPEND, any_desk.folder, policy]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    spenders = [subprocess.Popen([*command, str(number)], **pipes) for number in range(8)]
    assert [spender.stdout.readline() for spender in spenders] == [b"ready\n"] * 8
    for spender in spenders:
        spender.stdin.write(b"\n")
    killed = []
    while len(killed) < 3:  # Each has just been allowed a call, and dies somewhere within the next ones.
        busy = select([each.stdout for each in spenders if each not in killed], [], [])[0]
        killed.append(next(each for each in spenders if each.stdout in busy))
        killed[-1].kill()
    told = [line for spender in spenders for line in spender.communicate()[0].splitlines()]
    assert sorted(spender.returncode for spender in spenders) == [-9] * 3 + [0] * 5

    allowed = {each.index for each in any_desk.workspace.entries(kind="gate", status="allow", limit=200)}
    assert len(allowed) == 142
    assert {int(line) for line in told} <= allowed
    assert [str(use.used) for use in any_desk.workspace.limits(policy)] == ["99.4"]
    assert any_desk.verify().verified


RELEASED_RULES = """
budget = [{ id = "cap", tools = ["pay"], sum = "amount", limit = 100 }]
sequence = [{ id = "look", tools = ["close"], after = ["get"], at_most = 1, same = ["order"] }]
confirmation = [{ id = "agreed", tools = ["cancel"] }]

[facts.orders]
results = ["get", "move"]
key = "id"
arguments = ["order"]
tools = ["ship"]
stale = ["to"]
"""
RELEASED = """
import json, sys
from pathlib import Path
from support.desk import Desk
desk = Desk(Path(sys.argv[1]), sys.argv[2])
gate = desk.workspace.gate(sys.argv[3])
chat = gate.conversation("job", agent="trader")
chat.sync(json.loads(sys.argv[4]))
gate.conversation("loose").check({"agent": "trader", "tool": "pay", "args": {"amount": 100}})
gate.conversation("unlisted", agent="trader").check({"tool": "pay", "args": {"amount": 100}})
print(chat.check({"tool": "pay", "args": {"amount": 20}}).ticket)
desk.workspace.close()
"""


@pytest.fixture(scope="module")
def released_code(tmp_path_factory, missing_program):
    return release.unpack(tmp_path_factory.mktemp("release")) or missing_program("git has no history")


def test_a_conversation_of_the_first_release_opens_whole(released_code, database_url, tmp_path):
    policy = write_policy(tmp_path / "shop", RELEASED_RULES)
    told = [made("pay", {"amount": 50.1}), answered()]
    for tool, args, result in [("get", {"order": "É"}, {"id": "É"}), ("move", {"to": "Oslo"}, {"id": "É"})]:
        told += [made(tool, args), answered(result | {"total": 1.1, "to": "Rome"})]
    told += [made("close", {"order": "B"}), answered(), made("get", {"order": "B"}), answered(), *CHAT]
    command = [sys.executable, "-c", RELEASED, tmp_path, database_url, policy, json.dumps(told)]
    ticket = int(subprocess.check_output(command, env=released_code))

    (tmp_path / "tieout.toml").write_text((tmp_path / "tieout.toml").read_text() + 'policies.other = "other"')
    write_policy(tmp_path / "other", RELEASED_RULES + "# Listed for the first time.")
    with tieout.open(tmp_path) as workspace:
        with workspace._runtime.database.reading() as db:
            assert len(conversations.keys_of(db, "job", [], ["trader"])) == 1
        gate = workspace.gate(policy)
        chat = gate.conversation("job", agent="trader")
        chat.sync(told)
        assert chat.check(call("pay", amount=30)).findings[0].detail.startswith("70.1 + 30")
        chat.record(ticket, failed=True)
        assert chat.check(call("pay", amount=49.9))
        assert outcome(chat.check(call("cancel", order=7))) == "allow"
        assert [chat.check(call("close", order=order)).allowed for order in "ÉBC"] == [True, False, False]
        assert [chat.check(call("ship", order=order)).allowed for order in "ÉC"] == [True, False]
        chat.add([made("get", {"order": "É"}), answered({"id": "É", "to": "Rome", "total": 1.1})])
        shipped = workspace.entry(chat.check(call("ship", order="É")).entry).body
        assert shipped["facts"]["records"]["orders"]["É"]["to"] == "Oslo"
        assert not gate.conversation("loose", agent="trader").check(call("pay", amount=1))
        assert (
            not workspace.gate("other").conversation("unlisted", agent="trader").check(call("pay", amount=1))
        )
