"""What the store's tests run in processes of their own, which they can race and kill."""

import datetime as dt
import itertools
import multiprocessing
import os
import resource
import signal
import sys

import tieout
from support.desk import TRUE_STATE

# A fork server pays for the imports once, and unlike a plain fork inherits no thread or connection.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["tieout.workspace.workspace", "psycopg", "sqlalchemy.dialects.postgresql"])


def envelope(signer, number, time):
    """The same bytes for the same number, as a retry sends. Every seventh claim is CATASTROPHIC."""
    state = TRUE_STATE | ({"value": 5} if number % 7 == 3 else {})
    claim = {"profile": "account", "subject": {"account": "A-1"}, "state": state}
    return signer.sign(claim, id=f"c{number}", time=time)


def reconcile_range(folder, numbers, time, barrier):
    signer = tieout.Signer.load(folder / "trader.key")
    with tieout.open(folder) as workspace:
        barrier.wait()
        for number in numbers:
            assert workspace.reconcile(envelope(signer, number, time)).score is not None


def reconcile_until_killed(folder, start, time, minutes_behind, pipe):
    """Acknowledges each verdict on the pipe, and sends a claim again until it has one."""
    signer = tieout.Signer.load(folder / "trader.key")
    while True:
        try:
            workspace = tieout.open(folder)
            break
        except tieout.UnavailableError:
            continue
    workspace._runtime.clock = lambda: dt.datetime.now(dt.UTC) - dt.timedelta(minutes=minutes_behind)
    pipe.send([])
    for size in itertools.cycle([1, 1, 4]):
        try:
            verdicts = workspace.reconcile_many(envelope(signer, start + n, time) for n in range(size))
        except tieout.UnavailableError:
            continue
        pipe.send([(verdict.claim_id, verdict.entry) for verdict in verdicts])
        start += size


def decide(folder, name, method, request, barrier):
    with tieout.open(folder) as workspace:
        reviewer = tieout.Signer.load(folder / f"{name}.key")
        barrier.wait()
        try:
            getattr(workspace, method)(request, reviewer=reviewer, reason="At once.")
        except tieout.InputError:
            sys.exit(2)


def reconcile_until_the_file_cannot_grow(folder, time, pipe):
    signer = tieout.Signer.load(folder / "trader.key")
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
    workspace = tieout.open(folder)
    for number in range(10_000):
        try:
            workspace.reconcile(envelope(signer, number, time))
        except tieout.UnavailableError as error:
            pipe.send((number, str(error)))
            os._exit(0)
