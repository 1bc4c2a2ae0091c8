"""Temporal's development server on loopback, from conda-forge, with no UI and no calls home."""

import asyncio
import os
import socket
import subprocess
import time

from temporalio.client import Client

from support.postgres import free_port
from tieout.environment import programs

VERSION = "1.7.0"


class Temporal:
    """Its state is in a file, so it can be stopped and started again."""

    def __init__(self, folder):
        self.program = programs.install("temporalio-cli", VERSION) / "temporal"
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [self.program, "server", "start-dev", "--headless", "--log-level", "error"]
        command += ["--ip", "127.0.0.1", "--port", str(self.port)]
        command += ["--db-filename", self.folder / "temporal.db", "--sqlite-pragma", "synchronous=off"]
        command += ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        quiet = {"HOME": str(self.folder), "PATH": os.defpath, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        with (self.folder / "temporal.log").open("ab") as log:
            self.process = subprocess.Popen(command, env=quiet, stdout=log, stderr=log)
        try:
            self._await_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()

    def ask(self, question):
        """The result of `await question(client)`."""

        async def connected():
            return await question(await Client.connect(self.address))

        return asyncio.run(connected())

    def _await_ready(self):
        async def list_one(client):
            return [found async for found in client.list_workflows(limit=1)]

        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return self.ask(list_one)
            except Exception:
                time.sleep(0.2)
        raise RuntimeError(f"Temporal did not start: {(self.folder / 'temporal.log').read_text()}")
