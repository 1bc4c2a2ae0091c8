"""The proxy between this process's standard streams and those of a server that it starts."""

import os
import queue
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from tieout.errors import InputError, UnavailableError
from tieout.integrations.mcp import replies
from tieout.integrations.mcp.calls import ProxiedCalls
from tieout.integrations.mcp.catalog import PATIENCE, Catalog
from tieout.integrations.mcp.conversations import Conversations
from tieout.integrations.mcp.exchange import Arrival, Exchange
from tieout.integrations.mcp.requests import INVALID_REQUEST, MAX_BYTES, TOO_LARGE

#: Seconds that the server has to end by itself, and again to end on SIGTERM.
_GRACE = 2.0
_POLL = 0.1
_BUFFER = 1 << 16
_OWN_SECRETS = ("TIEOUT_TOKEN", "TIEOUT_DATABASE_URL")


def serve(conversations: Conversations, command: Sequence[str]) -> None:
    """Relay until the client has finished. Raises `UnavailableError` if the server stops first."""
    environment = {name: value for name, value in os.environ.items() if name not in _OWN_SECRETS}
    program, pipe = shutil.which(command[0]) or command[0], subprocess.PIPE
    try:
        server = subprocess.Popen([program, *command[1:]], _BUFFER, stdin=pipe, stdout=pipe, env=environment)
    except OSError as error:
        raise InputError(f"cannot start the MCP server {command[0]!r}: {error.strerror}") from error
    _Relay(Exchange(ProxiedCalls(conversations, Catalog())), server).run()


class _Relay:
    def __init__(self, exchange: Exchange, server: "subprocess.Popen[bytes]") -> None:
        self._exchange, self._server = exchange, server
        self._writing = threading.Lock()
        self._asked: dict[str, queue.SimpleQueue[Any]] = {}
        self._client_finished = self._client_deaf = False
        # A reader that waits on sys.stdin's own buffer would abort the interpreter at exit.
        self._input = os.fdopen(os.dup(sys.stdin.fileno()), "rb", _BUFFER)
        self._output = sys.stdout.fileno()

    def run(self) -> None:
        up, down = (threading.Thread(target=pump, daemon=True) for pump in (self._upstream, self._downstream))
        try:
            up.start()
            down.start()
            # The server's own children can hold its output open after it has died.
            while down.is_alive() and self._server.poll() is None and not self._client_deaf:
                if not up.is_alive() and not self._exchange.has_calls_out():
                    break
                down.join(_POLL)
            client_finished = self._client_finished or self._client_deaf
            with suppress(subprocess.TimeoutExpired):
                self._server.wait(_GRACE)
        finally:
            self._stop_server()
        down.join(_GRACE)
        cause = f"the MCP server stopped ({_ending(self._server.returncode)})"
        errors = self._exchange.abandon(f"{cause} before it answered")
        for error in errors:
            self._tell_client(error)
        with self._writing:  # A long reply may still be on its way to a slow client.
            self._client_deaf = True
        if errors or not client_finished:
            raise UnavailableError(cause)

    def _upstream(self) -> None:
        to_server = self._server.stdin
        assert to_server is not None
        with suppress(OSError), to_server:
            for line in _lines(self._input):
                if line is None:
                    self._tell_client(replies.error(None, INVALID_REQUEST, TOO_LARGE))
                    continue
                screened = self._exchange.screen(line, Arrival(self._ask))
                if screened.reply:
                    self._tell_client(screened.reply)
                if screened.onward:
                    to_server.write(_one_line(screened.onward))
                    to_server.flush()
            self._client_finished = True

    def _ask(self, id: str, request: bytes) -> Any:
        """Only the upstream thread asks, so nothing else is writing to the server."""
        assert self._server.stdin is not None
        answer = self._asked[id] = queue.SimpleQueue()
        self._server.stdin.write(request + b"\n")
        self._server.stdin.flush()
        try:
            return answer.get(timeout=PATIENCE)
        except queue.Empty:
            return None

    def _takes_own_answer(self, line: bytes) -> bool:
        for received in replies.read(line) if self._asked else ():
            if isinstance(received.id, str) and (answer := self._asked.pop(received.id, None)):
                answer.put(received.outcome())
                return True
        return False

    def _downstream(self) -> None:
        assert self._server.stdout is not None
        for line in self._server.stdout:
            if self._takes_own_answer(line):
                continue
            # What a dying server leaves half written would only be a parse error for the client.
            if line.endswith(b"\n") or replies.read(line):
                self._exchange.observe(line)
                self._tell_client(line)

    def _tell_client(self, line: bytes) -> None:
        rest = memoryview(line if line.endswith(b"\n") else line + b"\n")
        with self._writing:
            try:
                while rest and not self._client_deaf:
                    rest = rest[os.write(self._output, rest) :]
            except OSError:
                self._client_deaf = True

    def _stop_server(self) -> None:
        self._server.terminate()
        try:
            self._server.wait(_GRACE)
        except subprocess.TimeoutExpired:
            self._server.kill()
            self._server.wait()


def _lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """Each line that is not blank, or None in place of one past the limit."""
    while line := stream.readline(MAX_BYTES + 1):
        if len(line) > MAX_BYTES:
            yield None
            while line and not line.endswith(b"\n"):
                line = stream.readline(_BUFFER)
        elif not line.isspace():
            yield line.removeprefix(b"\xef\xbb\xbf")


def _one_line(message: bytes) -> bytes:
    """To JSON a carriage return is white space. To Python and Node it ends a line, and could start a call."""
    body = message.removesuffix(b"\n").removesuffix(b"\r")
    return body.replace(b"\r", b" ") + (b"\r\n" if message.endswith(b"\r\n") else b"\n")


def _ending(code: int) -> str:
    return f"signal {-code}" if code < 0 else f"exit code {code}"
