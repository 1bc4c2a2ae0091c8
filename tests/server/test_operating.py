"""What operators rely on: probes, metrics, logs, spans, a graceful stop, several servers, and backups."""

import http.server
import json
import os
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx

import tieout
from support.desk import Desk
from support.postgres import Cluster
from support.served import Served, ServerProcess
from tieout.workspace.access import tokens


def test_logs_metrics_and_spans_tell_of_a_claim_without_its_contents(desk, tmp_path):
    exported = []

    class Collector(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            exported.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        environment = os.environ | {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"
        }
        _, secret = tokens.add(desk.runtime, "trader")
        with ServerProcess(desk.config, tmp_path / "log", env=environment) as server:
            assert server.url.startswith("http://127.0.0.1:")
            with tieout.connect(server.url, secret) as remote:
                verdict = remote.reconcile(desk.trader.sign(desk.claim(value=5, owner="Confidential")))
            metrics = httpx.get(f"{server.url}/metrics").text
            server.process.terminate()
            assert server.process.wait() == 0
        collector.shutdown()

    assert 'tieout_verdicts_total{status="SUSPENSION_PENDING_APPROVAL"} 1.0' in metrics
    assert "tieout_pending_requests 1.0" in metrics
    log, spans = server.log.read_text(), b"".join(exported).decode("latin-1")
    [line] = [line for line in map(json.loads, log.splitlines()) if line.get("route") == "/v1/reconcile"]
    assert (line["holder"], line["entry"], "POST /v1/reconcile" in spans) == ("trader", verdict.entry, True)
    assert not [word for word in ("Confidential", "Treasury", secret[-64:]) if word in log + metrics + spans]


def test_a_stop_lets_the_claim_under_way_finish(desk):
    reading, stopped = threading.Event(), threading.Event()

    def slow_books(subject):
        reading.set()
        stopped.wait()
        return {"value": 1}

    desk.put_profile('name = "slow"\nsource.connection = "slow"')
    envelope = desk.trader.sign({"profile": "slow", "subject": {}, "state": {"value": 1}})
    with tieout.open(desk.folder, connections={"slow": slow_books}) as workspace, Served(workspace) as served:
        with ThreadPoolExecutor(1) as pool:
            verdict = pool.submit(served.connect("trader").reconcile, envelope)
            reading.wait()
            served._server.stop()
            threading.Timer(0.5, stopped.set).start()
        assert verdict.result().status == "CERTIFIED"


def test_readiness_follows_the_database(tmp_path, postgres):
    with Cluster() as cluster:
        desk = Desk(tmp_path, cluster.new_database())
        with desk.workspace, Served(desk.workspace) as served:
            agent = served.http("trader")

            def codes():
                return [agent.get(path).status_code for path in ("/healthz", "/readyz", "/v1/me")]

            assert codes() == [200, 200, 200]
            cluster.stop()
            assert codes() == [200, 503, 503]
            cluster.start()
            assert codes() == [200, 200, 200]


def test_two_servers_share_a_database_and_one_may_be_killed(tmp_path, postgres):
    desk = Desk(tmp_path, postgres.new_database())
    _, secret = tokens.add(desk.runtime, "trader")
    with (
        desk.workspace,
        ServerProcess(desk.config, tmp_path / "a") as doomed,
        ServerProcess(desk.config, tmp_path / "b") as other,
    ):
        clients = [tieout.connect(server.url, secret, retries=0) for server in (doomed, other)]

        def send(number):
            envelope = desk.trader.sign(desk.claim())
            if number == 60:
                doomed.process.kill()
            try:
                return clients[number % 2].reconcile(envelope)
            except tieout.UnavailableError:
                return clients[1].reconcile(envelope)

        with ThreadPoolExecutor(8) as pool:
            verdicts = list(pool.map(send, range(120)))
        stored = desk.workspace.entries(kind="verdict", limit=500)
        assert sorted(each.entry for each in verdicts) == sorted(each.index for each in stored)
        assert (len(stored), desk.verify().verified) == (120, True)


def test_a_backup_restores_to_a_workspace_that_goes_on(any_desk, database_url, tmp_path, request):
    """The steps of docs/deployment.md."""
    any_desk.reconcile()
    checkpoint, restored = any_desk.workspace.checkpoint(), tmp_path / "restored"
    shutil.copytree(tmp_path / ".tieout/keys", restored / ".tieout/keys")
    if database_url.startswith("sqlite"):
        url = f"sqlite:///{restored / 'store.db'}"
        with closing(sqlite3.connect(tmp_path / "store.db")) as store:
            store.execute("vacuum into ?", [str(restored / "store.db")])
    else:
        cluster = request.getfixturevalue("postgres")
        url, dump = cluster.new_database(), tmp_path / "tieout.dump"
        subprocess.run([cluster.programs / "pg_dump", "-Fc", "-f", dump, database_url], check=True)
        subprocess.run([cluster.programs / "pg_restore", "-1", "-d", url, dump], check=True)
    settings = any_desk.config.read_text().replace(database_url, url)
    (restored / "tieout.toml").write_text(settings.replace("books.db", "../books.db"))
    with tieout.open(restored) as workspace:
        assert workspace.reconcile(any_desk.trader.sign(any_desk.claim())).passed
        workspace.export_ledger(restored / "ledger.jsonl")
        assert tieout.verify(restored / "ledger.jsonl", any_desk.workspace.trust(), checkpoint).verified
