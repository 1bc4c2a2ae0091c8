"""The official MCP client calls shop.py through the proxy: python examples/mcp/client.py [PROXY_URL]"""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

here = Path(__file__).parent
proxy = ["-m", "tieout", "mcp", str(here / "policy"), "--no-workspace"]
shop = [sys.executable, str(here / "shop.py")]
server = (
    sys.argv[1] if sys.argv[1:] else StdioServerParameters(command=sys.executable, args=[*proxy, "--", *shop])
)


async def main():
    async with Client(server) as client:
        for tool, arguments in [
            ("refund", {"order": "A-7", "amount": 40}),
            ("get_order", {"order": "A-7"}),
            ("refund", {"order": "A-7", "amount": 40}),
            ("refund", {"order": "A-7", "amount": 200}),
        ]:
            result = await client.call_tool(tool, arguments)
            print(f"{tool}: {result.content[0].text if result.is_error else result.structured_content}")


asyncio.run(main())
