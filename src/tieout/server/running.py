"""Listening, logging and stopping."""

import ipaddress
import logging
import signal
import ssl
from collections.abc import Sequence

import uvicorn

from tieout.environment import listening, reloading
from tieout.errors import InputError
from tieout.server import app, observing
from tieout.server.policies import ServedPolicies
from tieout.server.protocol import BoundedProtocol
from tieout.workspace.runtime import Runtime

#: How long requests under way may take to finish after SIGTERM or Ctrl-C.
GRACE_SECONDS = 25
#: Longer than a client's or a load balancer's own, so that neither sends on a connection being closed.
_IDLE_SECONDS = 75


class Server:
    """It holds its port from when it is made, so `url` may be announced before `run`."""

    def __init__(
        self,
        runtime: Runtime,
        host: str,
        port: int,
        *,
        tls: tuple[str, str | None] | None = None,
        proxies: Sequence[str] = (),
    ) -> None:
        """`tls` names the certificate and its key. Only `proxies` may name the client and the scheme."""
        self.policies = ServedPolicies(runtime)
        config = uvicorn.Config(
            app.create(runtime, self.policies),
            interface="asgi3",
            lifespan="on",
            http=BoundedProtocol,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=bool(proxies),
            forwarded_allow_ips=[_network(proxy) for proxy in proxies],
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
            ssl_certfile=tls and tls[0],
            ssl_keyfile=tls and tls[1],
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            names = " and ".join(filter(None, tls or ()))
            raise InputError(f"{names}: no certificate with its key, in PEM: {error.strerror}") from error
        self._uvicorn, self._socket = uvicorn.Server(config), listening.listen(host, port)
        self.is_loopback = ipaddress.ip_address(self._socket.getsockname()[0]).is_loopback
        self.url = f"{'https' if tls else 'http'}://{listening.address_of(host, self._socket)}"

    def run(self) -> None:
        """Until `stop`; it then takes no new request, and finishes those that it has."""
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def take_over_process(self, log_level: int) -> None:
        """Log as JSON Lines on standard error, let a signal end `run` instead of the process, and
        reload the policies on SIGHUP.
        """
        handler = logging.StreamHandler()
        handler.setFormatter(observing.JsonLines())
        logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
        logging.getLogger("tieout").setLevel(log_level)
        # As under "Optimization" in Python's Logging HOWTO: no line says where or by whom it was written.
        logging._srcfile = None
        logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self.stop())
        reloading.on_hangup(self.policies.reload)


def _network(proxy: str) -> str:
    try:
        return str(ipaddress.ip_network(proxy, strict=False))
    except ValueError as error:
        raise InputError(f"--proxy: {proxy!r:.80} is no IP address or network, such as 10.0.0.0/8") from error
