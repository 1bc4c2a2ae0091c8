"""An MCP server that knows nothing of tieout. With a port as its argument, it serves HTTP."""

import sys

from mcp.server import MCPServer

server = MCPServer("shop", log_level="WARNING")


@server.tool()
def get_order(order: str) -> dict[str, str | float]:
    """Look an order up."""
    return {"order": order, "total": 240.0, "status": "delivered"}


@server.tool()
def refund(order: str, amount: float) -> str:
    """Pay part of an order back."""
    return f"Refunded {amount:g} on {order}."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
