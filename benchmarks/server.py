"""Two servers on one PostgreSQL under 32 clients, one of them killed midway, against the rate in process."""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, duration, report

sys.path.insert(0, str(ROOT / "tests"))
import tieout
from support.desk import Desk
from support.postgres import Cluster
from support.served import ServerProcess
from tieout.workspace.access import tokens

CLIENTS, CLAIMS = 32, 3200


def under_load(desk, send):
    """Each claim's verdict, the rate, and the 99th percentile of the time to an answer."""
    envelopes = [desk.trader.sign(desk.claim()) for _ in range(CLAIMS)]

    def timed(number):
        start = time.perf_counter()
        return send(number, envelopes[number]), time.perf_counter() - start

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        verdicts, seconds = zip(*pool.map(timed, range(CLAIMS)), strict=True)
    assert all(verdict.status == "CERTIFIED" for verdict in verdicts)
    return verdicts, CLAIMS / (time.perf_counter() - start), sorted(seconds)[CLAIMS * 99 // 100]


def main(desk):
    local, local_rate, local_p99 = under_load(desk, lambda _, envelope: desk.workspace.reconcile(envelope))
    _, secret = tokens.add(desk.runtime, "trader")
    doomed, other = (ServerProcess(desk.config, desk.folder / name) for name in ("a.log", "b.log"))
    with doomed, other:
        clients = [tieout.connect(server.url, secret, retries=0) for server in (doomed, other)]

        def send(number, envelope):
            if number == CLAIMS // 2:
                doomed.process.kill()
            try:
                return clients[number % 2].reconcile(envelope)
            except tieout.UnavailableError:  # As a load balancer would.
                return clients[1].reconcile(envelope)

        served, rate, p99 = under_load(desk, send)
    verification = desk.verify()
    assert verification.verified
    assert len({verdict.entry for verdict in local + served}) == verification.entries["verdict"] == 2 * CLAIMS
    detail = f"{rate:.0f} against {local_rate:.0f} claims a second; each in the ledger once"
    report("two servers, one killed: share of the rate in process", rate / local_rate, detail)
    detail = f"{duration(p99)} against {duration(local_p99)}"
    report("two servers, one killed: times the p99 in process", p99 / local_p99, detail)


if __name__ == "__main__":
    with Cluster() as cluster, tempfile.TemporaryDirectory() as scratch:
        made = Desk(Path(scratch), cluster.new_database())
        with made.workspace:
            main(made)
