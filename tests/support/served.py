"""A real server on loopback over a test's workspace: in a thread, or as a process of its own."""

import json
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx

import tieout
from tieout.server.running import Server
from tieout.workspace.access import tokens


class Served:
    """In a thread, so it shares the workspace's clock. Policies under [policies] load as it starts.

    with Served(desk.workspace) as served:
        remote = served.connect("trader", any_conversation=True)
    """

    def __init__(self, workspace, **options):
        self.workspace, self._server = workspace, Server(workspace._runtime, "127.0.0.1", 0, **options)
        self.url, self._clients = self._server.url, ExitStack()
        self._thread = threading.Thread(target=self._server.run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._clients.close()
        self._server.stop()
        self._thread.join()

    def token(self, name, role=None, **terms):
        """A new token's secret; the arguments are those of `governance.tokens.add`."""
        return tokens.add(self.workspace._runtime, name, role, **terms)[1]

    def connect(self, name, role=None, **terms):
        return self._clients.enter_context(tieout.connect(self.url, self.token(name, role, **terms)))

    def http(self, name=None, role=None, **terms):
        """A plain HTTP client, with a new token if it has a name."""
        headers = {"authorization": f"Bearer {self.token(name, role, **terms)}"} if name else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=False)
        return self._clients.enter_context(client)


class ServerProcess:
    """`tieout serve`, with its log in the file `log`."""

    def __init__(self, config, log, *arguments, **options):
        command = [sys.executable, "-m", "tieout", "serve", "--json", "--config", config, "--port", "0"]
        with log.open("wb") as stream:
            self.process = subprocess.Popen(
                [*command, *arguments], stdout=subprocess.PIPE, stderr=stream, **options
            )
        self.log = log

    def __enter__(self):
        printed = b"".join(self.process.stdout.readline() for _ in range(3))
        assert printed, self.log.read_text()
        self.url = json.loads(printed)["url"]
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
