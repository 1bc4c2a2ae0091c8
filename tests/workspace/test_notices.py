"""Real Apprise, delivering to a webhook on loopback."""

import datetime as dt
import json
import queue
import threading

import tieout
from support.desk import Desk
from support.feed import serve
from tieout.values import timestamps


def titles(requests):
    return [json.loads(request.body)["title"] for request in requests]


def test_a_slow_target_holds_up_no_verdict(tmp_path, database_url):
    arrived, release = queue.Queue(), threading.Event()

    def answer(request):
        arrived.put(request)
        release.wait()
        return 200, b""

    with serve(answer) as (address, seen):
        desk = Desk(tmp_path, database_url, f'notify = ["json://{address}/?rto=300"]')
        with desk.workspace as workspace:
            request = desk.reconcile(value=5).request
            arrived.get(timeout=60)
            assert desk.reconcile(value=6).request == request
            workspace.approve(request, reviewer=desk.risk, reason="Wrong twice.")
            release.set()
            arrived.get(timeout=60)
    assert titles(seen) == [
        f"tieout request {request}: suspend trader?",
        f"tieout request {request} approved: trader is suspended",
    ]


def test_a_notice_outlives_failures_and_reaches_each_target_once(tmp_path, database_url, monkeypatch):
    down = {"/b"}
    with serve(lambda request: (503 if request.path in down else 200, b"")) as (address, seen):
        desk = Desk(tmp_path, database_url, f'notify = ["json://{address}/a", "json://{address}/b"]')
        with desk.workspace:
            desk.runtime.on_notice = lambda: None  # As if the process had died after the commit.
            desk.reconcile(value=5)
        with tieout.open(tmp_path) as workspace:
            courier, now = workspace._runtime.courier, timestamps.utc_now()
            monkeypatch.setattr(timestamps, "utc_now", lambda: now)
            assert (courier.deliver(), courier.deliver()) == (0, 0)
            assert [(notice.attempts, notice.error[:15]) for notice in courier.waiting()] == [
                (1, "notify target 2")
            ]
            down.clear()
            now += dt.timedelta(seconds=6)
            assert (courier.deliver(), courier.waiting()) == (1, [])
    assert [request.path for request in seen] == ["/a", "/b", "/b"]


def test_the_command_line_delivers_from_a_process_of_its_own(cli, tmp_path):
    arrived = queue.Queue()
    with serve(lambda request: arrived.put(request) or (200, b"")) as (address, _):
        desk = Desk(tmp_path, settings=f'notify = ["json://{address}/"]')
        desk.workspace.close()
        assert cli("reconcile", "-", stdin=json.dumps(desk.trader.sign(desk.claim(value=5)))).exit_code == 1
        assert titles([arrived.get(timeout=120)])[0].endswith("suspend trader?")
