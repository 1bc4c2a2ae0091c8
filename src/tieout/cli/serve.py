"""`tieout serve`."""

import logging
import sys
from contextlib import closing

import click

from tieout.cli import output
from tieout.cli.workspace import config_option, given_config
from tieout.errors import InputError, needs_extra

HOST, PORT = "127.0.0.1", 8484


@click.command()
@click.option("--host", default=HOST, show_default=True, metavar="ADDRESS", help="0.0.0.0 is every address.")
@click.option(
    "--port",
    default=PORT,
    show_default=True,
    type=click.IntRange(0, 65535),
    metavar="N",
    help="0 picks a free one.",
)
@click.option("--tls-cert", metavar="FILE", help="Serve HTTPS with this certificate chain, in PEM.")
@click.option("--tls-key", metavar="FILE", help="Its private key, unless that file holds it too.")
@click.option(
    "--proxy",
    "proxies",
    multiple=True,
    metavar="ADDRESS",
    help="Believe X-Forwarded-For and X-Forwarded-Proto from this address or network; may be repeated.",
)
@config_option
@output.json_option
def serve(
    host: str, port: int, tls_cert: str | None, tls_key: str | None, proxies: tuple[str, ...], as_json: bool
) -> None:
    """Serve the API and the reviewers' console, until Ctrl-C or SIGTERM.

    It prints its address, then logs JSON Lines to standard error. `tieout token add` makes the tokens.
    SIGHUP loads the policies again; one that is broken is logged, and stays as it was.

    \b
    Examples:
      tieout serve
      tieout serve --host 0.0.0.0 --tls-cert chain.pem --tls-key key.pem
    """
    from tieout.workspace.local import open_runtime

    with needs_extra("server"):
        from tieout.server.running import Server

    if tls_key and not tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    with closing(open_runtime(given_config())) as runtime:
        server = Server(runtime, host, port, tls=(tls_cert, tls_key) if tls_cert else None, proxies=proxies)
        server.take_over_process(logging.INFO)
        if not (server.is_loopback or tls_cert or proxies):
            output.warn(
                "tokens will cross the network in clear; give --tls-cert, or --proxy for one that has TLS"
            )
        if as_json:
            output.print_json({"url": server.url})
        else:
            output.say(("Serving", output.GOOD), f" the console and the API at {server.url}")
        sys.stdout.flush()
        server.run()
