"""A tool call of the official MCP client through the proxy, against the same call made directly."""

import asyncio
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

from mcp import Client, StdioServerParameters

from harness import ROOT, TIEOUT, duration, report, typical

sys.path.insert(0, str(ROOT / "tests"))
from support.postgres import free_port

SHOP = [sys.executable, str(ROOT / "examples/mcp/shop.py")]
PROXY = [TIEOUT, "mcp", str(ROOT / "examples/mcp/policy"), "--no-workspace"]
CALLS = 200


async def timed(client):
    start = time.perf_counter()
    for _ in range(CALLS):
        assert (await client.call_tool("get_order", {"order": "A"})).structured_content["total"] == 240
    return (time.perf_counter() - start) / CALLS


async def compare(transport, *servers):
    async with Client(servers[0]) as direct, Client(servers[1]) as proxied:
        assert (await proxied.call_tool("refund", {"order": "B", "amount": 1})).is_error
        bare, ours = typical([[await timed(direct), await timed(proxied)] for _ in range(5)])
    detail = f"adds {duration(ours - bare)} to {duration(bare)}"
    report(f"MCP proxy over {transport}: times a direct call", ours / bare, detail)


def listening(stack, port, *command):
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return f"http://127.0.0.1:{port}/mcp"
        time.sleep(0.05)
    sys.exit(f"{command} did not start")


if __name__ == "__main__":
    commands = SHOP, [*PROXY, "--", *SHOP]
    asyncio.run(
        compare("stdio", *(StdioServerParameters(command=each[0], args=each[1:]) for each in commands))
    )
    with ExitStack() as processes:
        first, second = free_port(), free_port()
        shop = listening(processes, first, *SHOP, str(first))
        proxy = listening(processes, second, *PROXY, "--url", shop, "--port", str(second))
        asyncio.run(compare("HTTP", shop, proxy))
