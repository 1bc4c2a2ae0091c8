"""A listening socket, for the server and for the MCP proxy."""

import socket

from tieout.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """A socket that listens here. Port 0 takes any free one. Raises InputError if it cannot be had."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].lower()
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; see --host and --port") from error
    # Connections inherit this. asyncio would leave Nagle's delay on, which adds 40 ms to every answer.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    """Host and port as they stand in a URL."""
    return f"{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
