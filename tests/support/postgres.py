"""A throwaway PostgreSQL cluster on loopback, from the machine's own programs or from conda-forge."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import psycopg

from tieout.environment import programs

CONDA_VERSION = "17"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_programs():
    """Set TIEOUT_TEST_CONDA_POSTGRES to pass over the machine's own."""
    own = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    if not os.environ.get("TIEOUT_TEST_CONDA_POSTGRES") and (initdb := next(filter(None, own), None)):
        return Path(initdb).resolve().parent
    if os.geteuid() != 0:
        return programs.install("postgresql", CONDA_VERSION)
    # PostgreSQL refuses to run as root, and no other user can read root's cache.
    with mock.patch.dict(os.environ, TIEOUT_CACHE=str(Path(tempfile.gettempdir(), "tieout-test-programs"))):
        folder = programs.install("postgresql", CONDA_VERSION)
    folder.parent.chmod(0o755)
    return folder


class Cluster:
    def __init__(self):
        self.programs, self.port = find_programs(), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="tieout-postgres-"))
        self._numbers, self.user = itertools.count(), {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        self.run("initdb", "-D", "data", "-U", "tieout", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash: no checkpoint, so the next start recovers from the write-ahead log."""
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def url(self, database):
        return f"postgresql://tieout@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as admin:
            admin.execute(f"create database {name}")
        return self.url(name)

    def run(self, program, *args):
        command = [self.programs / program, *args]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self.user)
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
        return done.stdout
