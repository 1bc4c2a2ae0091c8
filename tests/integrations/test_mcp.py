"""The proxy between the official client and a real server, and between raw lines and a mirror."""

import asyncio
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest
from mcp import Client, MCPError, StdioServerParameters

from support.postgres import free_port
from support.served import Served

EXAMPLE = Path(__file__).parents[2] / "examples/mcp"
PROXY = [sys.executable, "-m", "tieout", "mcp"]
SHOP = [sys.executable, str(EXAMPLE / "shop.py")]

#: Answers each request with the very line that it got, and a count of the lines so far.
MIRROR = """
import json, os, sys
for count, line in enumerate(sys.stdin, 1):
    if "die" in line:
        os._exit(9)
    for sent in json.loads(line) if line[0] == "[" else [json.loads(line)]:
        result = {"line": line, "count": count}
        print(json.dumps({"id": sent.get("id"), "result": result, "new": 1}), flush=True)
"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def over_http():
    """The shop's process, and the URL of a proxy in front of it."""
    port = free_port()
    with ExitStack() as stack:
        shop = stack.enter_context(running(*SHOP, str(port)))
        options = ["--no-workspace", "--url", f"http://127.0.0.1:{port}/mcp", "--port", "0"]
        proxy = stack.enter_context(running(*PROXY, EXAMPLE / "policy", *options, stderr=subprocess.PIPE))
        url = next(found[0] for line in proxy.stderr if (found := re.search(r"http://\S+", line)))
        while shop.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        yield shop, url


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_client_works_through_the_proxy(request, transport, mode):
    arguments = [*PROXY[1:], str(EXAMPLE / "policy"), "--no-workspace", "--", *SHOP]
    server = StdioServerParameters(command=sys.executable, args=arguments)
    server = server if transport == "stdio" else request.getfixturevalue("over_http")[1]

    async def talk():
        async with Client(server, mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["get_order", "refund"]
            early = await client.call_tool("refund", {"order": "A", "amount": 40})
            assert early.is_error and "Look the order up" in early.content[0].text
            assert (await client.call_tool("get_order", {"order": "A"})).structured_content["total"] == 240
            refunds = [client.call_tool("refund", {"order": "A", "amount": 40}) for _ in range(4)]
            return sorted(result.content[0].text.split()[0] for result in await asyncio.gather(*refunds))

    assert asyncio.run(talk()) == ["Held", "Held", "Refunded", "Refunded"]


def test_over_http_a_dead_server_is_an_error_and_a_foreign_page_is_refused(over_http):
    shop, url = over_http
    assert httpx.post(url, json={}, headers={"origin": "https://elsewhere.example"}).status_code == 403
    assert httpx.post(url, content="{}", headers={"content-type": "text/plain"}).status_code == 415

    async def talk():
        async with Client(url) as client:
            shop.kill()
            shop.wait()
            with pytest.raises(MCPError, match="tieout: the MCP server"):
                await client.call_tool("get_order", {"order": "A"})

    asyncio.run(talk())


class Wire:
    def __init__(self, process):
        self.process = process

    def send(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def call(self, tool, id=1, **arguments):
        return self.send(request_for(tool, id, **arguments))


def request_for(tool, id, **arguments):
    return json.dumps(
        {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    )


@pytest.fixture
def wire(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, **options):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            command = [*PROXY, *arguments, "--", sys.executable, "-c", MIRROR]
            return Wire(stack.enter_context(running(*command, cwd=tmp_path, **pipes, **options)))

        yield start


def test_all_else_passes_whole(wire, policy):
    proxy = wire(policy)
    for line in [
        '{"jsonrpc":"2.0", "id":0, "method":"tools/list", "params":{"cursor":"p2"}, "unknown":1.50}',
        '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":1e400}}',
        '{"jsonrpc":"2.0","id":"from-server","result":{}}',
        '{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{"name":"read","_meta":{"é":1}}}',
        json.dumps(
            {"jsonrpc": "2.0", "id": 5, "method": "resources/read", "params": {"uri": "x" * 30 * 2**20}}
        ),
    ]:
        reply = proxy.send(line)
        assert (reply["result"]["line"] == f"{line}\n", reply["new"]) == (True, 1)
    proxy.process.stdin.close()
    assert proxy.process.wait() == 0
    assert "pressure (policy.toml:3): not applied" in proxy.process.stderr.read()


def test_the_server_never_sees_a_refused_call(wire, policy):
    proxy = wire(policy)
    denied = proxy.call("pay", id=0, amount=101)
    assert (denied["id"], denied["result"]["isError"]) == (0, True)
    assert "That is too much." in denied["result"]["content"][0]["text"]
    assert proxy.call("pay", amount=1, note="large")["result"]["isError"]
    too_much = request_for("pay", 2, amount=101)
    for disguised in [
        too_much.replace('"amount": 101', '"amount": 101, "amount": 1'),
        too_much.replace('"amount": 101', '"amount": 1, "Amount": 101'),
        too_much.replace('"method"', '"Method"'),
        too_much.replace("tools/call", "Tools/Call"),
        too_much.replace('"id": 2, ', ""),
        too_much + too_much,
    ]:
        assert "error" in proxy.send(disguised), disguised
    assert proxy.send(f"[{too_much}]")[0]["result"]["isError"]
    assert proxy.call("pay", amount=100)["result"]["count"] == 1


def test_a_fact_is_learned_from_a_result(wire, tmp_path):
    (tmp_path / "policy.toml").write_text(
        'facts.orders = { results = ["get"], arguments = ["id"], tools = ["cancel"] }'
    )
    server = MIRROR.replace('{"line": line, "count": count}', '{"structuredContent": {"status": "open"}}')
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with running(*PROXY, tmp_path, "--", sys.executable, "-c", server, cwd=tmp_path, **pipes) as process:
        calls = [
            Wire(process).send(request_for(tool, 1).replace("{}", '{"id": "A"}'))
            for tool in ("cancel", "get", "cancel")
        ]
    assert [reply["result"].get("isError", False) for reply in calls] == [True, False, False]


def test_a_waiting_call_gets_an_error_if_the_server_dies(wire, policy):
    proxy = wire(policy)
    reply = proxy.call("die", id="last")
    assert (reply["id"], "exit code 9" in reply["error"]["message"], proxy.process.wait()) == (
        "last",
        True,
        3,
    )


@pytest.mark.parametrize("remote", [False, True])
def test_with_reviewers_a_held_call_can_be_approved(wire, desk, remote):
    with Served(desk.workspace) as served:
        environment = os.environ | {"TIEOUT_TOKEN": served.token("trader")}
        proxy = wire(
            "payments", *(["--connect", served.url] if remote else ["--agent", "trader"]), env=environment
        )
        request = proxy.call("pay", amount=1, note="large")["result"]["_meta"]["tieout/request"]
        desk.workspace.approve(request, reviewer=desk.risk, reason="It is due.")
        assert proxy.call("pay", amount=1, note="large")["result"]["count"] == 1


def test_the_example_runs():
    done = subprocess.run([sys.executable, EXAMPLE / "client.py"], capture_output=True, text=True, check=True)
    assert [line.split()[1] for line in done.stdout.splitlines()] == [
        "Denied:",
        "{'order':",
        "{'result':",
        "Held",
    ]
