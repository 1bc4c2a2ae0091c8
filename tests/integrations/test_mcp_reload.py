"""The proxy loads its policy again on SIGHUP, over stdio and over HTTP, with a workspace and without."""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from mcp import Client

from support.policies import write_policy
from support.postgres import free_port

SHOP = [sys.executable, str(Path(__file__).parents[2] / "examples/mcp/shop.py")]
ECHO = """
import json, sys
for line in sys.stdin:
    print(json.dumps({"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": {"tools": []}}), flush=True)
"""


def limit(amount, more=""):
    return f'budget = [{{ id = "cap", tools = ["refund"], sum = "amount", limit = {amount}{more} }}]'


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def proxy_of(policy, *arguments):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return running(sys.executable, "-m", "tieout", "mcp", policy, *arguments, **pipes)


def hang_up(proxy, policy, settings):
    """Gives what the proxy then says."""
    write_policy(policy, settings)
    proxy.send_signal(signal.SIGHUP)
    return next(line for line in proxy.stderr if "reloaded" in line)


def refunds(proxy, *amounts):
    """Whether each went through."""
    passed = []
    for amount in amounts:
        params = {"name": "refund", "arguments": {"amount": amount}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        print(json.dumps(message), file=proxy.stdin, flush=True)
        passed.append(not json.loads(proxy.stdout.readline())["result"].get("isError"))
    return passed


@pytest.mark.parametrize("reach", ["", ', per = "all", window = "1h"'], ids=["own", "shared"])
@pytest.mark.parametrize("place", ["memory", "workspace"])
def test_what_was_spent_carries_over_and_a_broken_policy_changes_nothing(request, policy, place, reach):
    options = ["--no-workspace"]
    if place == "workspace":
        options = ["--config", request.getfixturevalue("desk").config, "--agent", "trader"]
    write_policy(policy, limit(100, reach))
    with proxy_of(policy, *options, "--", sys.executable, "-c", ECHO) as proxy:
        assert refunds(proxy, 80, 30) == [True, False]
        assert "policy reloaded: sha256:" in hang_up(proxy, policy, limit(150, reach))
        assert refunds(proxy, 71, 30) == [False, True]
        assert re.search("the old one stays.*policy.toml:1", hang_up(proxy, policy, limit('"lots"')))
        assert refunds(proxy, 41, 40) == [False, True]


def test_a_reload_under_load_loses_no_call_and_no_share(policy):
    port, stop = free_port(), threading.Event()
    write_policy(policy, limit(10**6))
    options = ["--no-workspace", "--url", f"http://127.0.0.1:{port}/mcp", "--port", "0"]
    with running(*SHOP, str(port)) as shop, proxy_of(policy, *options, "--conversation", "one") as proxy:
        url = next(found[0] for line in proxy.stderr if (found := re.search(r"http://\S+", line)))
        while shop.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        answered = threading.Semaphore(0)

        async def refund_until_stopped():
            results = []
            async with Client(url) as client:
                while not (stop.is_set() and results):
                    results.append(await client.call_tool("refund", {"order": "A", "amount": 1}))
                    answered.release()
            return results

        with ThreadPoolExecutor(3) as pool:
            working = [pool.submit(asyncio.run, refund_until_stopped()) for _ in range(3)]
            try:
                for number in range(1, 8):
                    assert answered.acquire(timeout=60)
                    hang_up(proxy, policy, limit(10**6 + number))
            finally:
                stop.set()
        results = [result for work in working for result in work.result()]
        assert not any(result.is_error for result in results)
        hang_up(proxy, policy, limit(0))
        [denied] = asyncio.run(refund_until_stopped())
        assert f"{len(results)} + 1 =" in denied.content[0].text
