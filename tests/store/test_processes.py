"""Racing and killed writers. TIEOUT_TEST_KILLS=200 runs the long form."""

import os
import random
import time
from contextlib import suppress

import pytest

from support import writers
from support.desk import PROFILE, Desk
from support.postgres import Cluster
from support.writers import processes
from tieout.values.timestamps import utc_now

KILLS = int(os.environ.get("TIEOUT_TEST_KILLS", "15"))


def run_together(target, *argument_lists):
    barrier = processes.Barrier(len(argument_lists))
    children = [processes.Process(target=target, args=(*args, barrier)) for args in argument_lists]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode for child in children]


def stored_verdicts(desk):
    """Each claim's id and entry, from the verified export rather than from an index."""
    result = desk.verify()
    assert result.verified, result.reason
    details = map(desk.workspace.entry, range(result.sound))
    return [(detail.verdict.claim_id, detail.index) for detail in details if detail.kind == "verdict"]


def test_eight_writers_leave_one_gapless_chain(any_desk):
    now = utc_now()
    overlapping = [(any_desk.folder, range(10 * n, 10 * n + 20), now) for n in range(8)]
    assert run_together(writers.reconcile_range, *overlapping) == [0] * 8
    assert sorted(claim_id for claim_id, _ in stored_verdicts(any_desk)) == sorted(f"c{n}" for n in range(90))
    assert len(any_desk.workspace.requests()) == 1


def test_two_reviewers_at_once_leave_one_decision(any_desk):
    for _ in range(3):
        request = any_desk.reconcile(value=5).request
        rivals = (any_desk.folder, "risk", "approve", request), (any_desk.folder, "audit", "reject", request)
        codes = run_together(writers.decide, *rivals)
        assert sorted(codes) == [0, 2]
        assert any_desk.workspace.agent("trader").status == ("SUSPENDED" if codes[0] == 0 else "ACTIVE")
        assert len(any_desk.workspace.entries(search=f"request {request}", kind="review")) == 1
        if codes[0] == 0:
            any_desk.workspace.reinstate("trader", reviewer=any_desk.risk, reason="Next round.")
    assert any_desk.verify().verified


def kill_writers(desk, kills, meanwhile=lambda: None):
    """Each writer starts at the first unacknowledged claim, and every third has its clock set back."""
    desk.put_profile(f'max_age = "1d"\n{PROFILE}')
    chance, signed_at, acknowledged = random.Random(6), utc_now(), []
    for number in range(kills):
        receiver, sender = processes.Pipe(duplex=False)
        args = desk.folder, len(acknowledged), signed_at, 600 * (number % 3 == 1), sender
        writer = processes.Process(target=writers.reconcile_until_killed, args=args)
        writer.start()
        sender.close()
        try:
            receiver.recv()
            meanwhile()
            for _ in range(chance.randrange(3)):
                acknowledged += receiver.recv()
            time.sleep(chance.uniform(0, 0.02))
        finally:
            writer.kill()
            writer.join()
        assert writer.exitcode == -9
        with suppress(EOFError):
            while True:
                acknowledged += receiver.recv()
    in_flight = [writers.envelope(desk.trader, len(acknowledged) + n, signed_at) for n in range(4)]
    acknowledged += [
        (verdict.claim_id, verdict.entry) for verdict in desk.workspace.reconcile_many(in_flight)
    ]
    assert sorted(stored_verdicts(desk)) == sorted(acknowledged)
    assert [claim_id for claim_id, _ in acknowledged] == [f"c{n}" for n in range(len(acknowledged))]
    [request] = desk.workspace.requests()
    assert [notice.entry for notice in desk.runtime.courier.waiting()] == [request.entry]


def test_every_acknowledged_verdict_survives_kills_exactly_once(any_desk):
    kill_writers(any_desk, KILLS)


@pytest.mark.usefixtures("postgres")
def test_the_same_across_crashes_of_postgres(tmp_path):
    with Cluster() as cluster:
        desk = Desk(tmp_path, cluster.new_database())
        with desk.workspace:
            kill_writers(
                desk,
                max(3, KILLS // 10),
                meanwhile=lambda: (time.sleep(0.1), cluster.stop(), cluster.start()),
            )
