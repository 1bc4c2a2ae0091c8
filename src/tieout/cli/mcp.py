"""`tieout mcp`."""

import logging
import os
import re
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from tieout.cli import output
from tieout.cli.gate import facts_option
from tieout.cli.workspace import config_option, given_config, in_workspace, open_runtime
from tieout.documents import json_text
from tieout.environment import reloading, secrets
from tieout.errors import InputError, TieoutError, needs_extra

if TYPE_CHECKING:
    from tieout.gate.gate import Gate

_HOST, _PORT = "127.0.0.1", 8790
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SHARED = (
    "warning: MCP has had no sessions since revision 2026-07-28, so all clients without one share one "
    "conversation, with its caps and look-ups. Tell them apart with --conversation-header or "
    "--conversation-meta."
)


@click.command()
@click.argument("policy")
@click.argument("command", nargs=-1, type=click.UNPROCESSED, metavar="[-- COMMAND...]")
@click.option("--url", metavar="URL", help="Stand in front of this streamable HTTP server, not a command.")
@click.option("--host", metavar="ADDRESS", help=f"With --url: where to listen; {_HOST} by default.")
@click.option("--port", type=click.IntRange(0, 65535), help=f"With --url: {_PORT} by default; 0 takes any.")
@click.option(
    "--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="With --url: send this to the server."
)
@click.option("--agent", metavar="NAME", help="Who makes the calls. A workspace must know this agent.")
@click.option("--context", metavar="FILE", help="A JSON object that the policy reads as input.context.")
@click.option("--conversation", metavar="ID", help="Count every call in this one conversation.")
@click.option(
    "--conversation-header", metavar="NAME", help="With --url: the request header that names a conversation."
)
@click.option(
    "--conversation-meta", metavar="KEY", help="The key in a call's _meta that names a conversation."
)
@click.option("--connect", metavar="URL", help="Ask this tieout server, with the token in TIEOUT_TOKEN.")
@click.option("--no-workspace", is_flag=True, help="Record nothing, and ask no reviewer.")
@facts_option
@config_option
def mcp(
    policy: str,
    command: tuple[str, ...],
    url: str | None,
    host: str | None,
    port: int | None,
    headers: tuple[str, ...],
    agent: str | None,
    context: str | None,
    conversation: str | None,
    conversation_header: str | None,
    conversation_meta: str | None,
    connect: str | None,
    no_workspace: bool,
    facts: str | None,
) -> None:
    """Gate the tool calls that a client makes of an MCP server.

    Every other message passes whole. POLICY is a folder, a bundle, or a name under [policies] in
    tieout.toml. In a workspace, or with --connect, decisions enter the ledger and reviewers can approve a
    held call. SIGHUP loads the policy again.

    \b
    Examples:
      tieout mcp examples/mcp/policy -- python examples/mcp/shop.py
      tieout mcp policy --url https://shop.example/mcp --header 'Authorization: Bearer ${SHOP_TOKEN}'
    """
    if bool(command) == (url is not None):
        raise InputError("name one MCP server: its command after --, or its address with --url")
    if command and (host is not None or port is not None or headers):
        raise InputError("--host, --port and --header go with --url, not with a command")
    if command and context == "-":
        raise InputError("--context: standard input carries the client's messages; name a file")
    is_named = _check_naming(conversation, conversation_header, conversation_meta, over_http=url is not None)
    added = dict(map(_header, headers))
    if connect:
        gate = _remote_gate(connect, policy, facts, no_workspace)
        reloading.on_hangup(lambda: _tell("policy not reloaded: it is the server's, so signal the server"))
    else:
        load = _loader(policy, facts, agent, no_workspace)
        gate = load()
        reloading.on_hangup(partial(_reload, gate, load))
    given = None if context is None else json_text.load(context)
    from tieout.integrations.mcp.conversations import Conversations

    conversations = Conversations(
        lambda id: gate.conversation(conversation if id is None else id, agent=agent, context=given),
        conversation_header,
        conversation_meta,
    )
    _report_rules(gate)
    _log_to_stderr()
    # Through SystemExit, so that the server's process and the workspace are closed in order.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if url is None:
        from tieout.integrations.mcp import stdio

        stdio.serve(conversations, command)
        return
    with needs_extra("mcp"):
        from tieout.integrations.mcp import http, sessions
    if not is_named:
        _tell(_SHARED)
    http.serve(
        sessions.Sessions(conversations),
        secrets.expand(url),
        added,
        host=host or _HOST,
        port=_PORT if port is None else port,
        announce=lambda address: _tell(f"listening on {address}"),
    )


def _check_naming(fixed: str | None, header: str | None, meta_key: str | None, *, over_http: bool) -> bool:
    """Whether the operator has said which calls make up a conversation."""
    ways = sum(way is not None for way in (fixed, header, meta_key))
    if ways > 1:
        raise InputError("give one of --conversation, --conversation-header and --conversation-meta")
    if header is not None and not over_http:
        raise InputError("--conversation-header goes with --url; with a command, use --conversation-meta")
    if header is not None and not _HEADER_NAME.fullmatch(header):
        raise InputError("--conversation-header: expected the name of a header, such as X-Conversation-Id")
    if meta_key == "":
        raise InputError("--conversation-meta: expected a key, such as example.com/conversation")
    return ways == 1


def _loader(policy: str, facts: str | None, agent: str | None, no_workspace: bool) -> Callable[[], "Gate"]:
    if no_workspace or not in_workspace():
        from tieout.gate.gate import Gate

        return partial(Gate.load, policy, facts=facts)
    from tieout.workspace.gate.recorded import open_gate

    if not agent:
        raise InputError("in a workspace, say who makes the calls with --agent; or pass --no-workspace")
    runtime = open_runtime()
    with runtime.reading() as view:
        view.registry.agent(agent)  # An unknown name is better refused now than in every call.
    return partial(open_gate, runtime, policy, facts)


def _reload(gate: "Gate", load: Callable[[], "Gate"]) -> None:
    try:
        loaded = load()
    except TieoutError as error:
        _tell(f"policy not reloaded, so the old one stays: {error}")
        return
    gate._take_policy_of(loaded)
    _report_rules(gate)
    _tell(f"policy reloaded: {loaded._evaluator.policy.digest}")


def _remote_gate(url: str, policy: str, facts: str | None, no_workspace: bool) -> "Gate":
    from tieout.client.remote import connect

    if facts or no_workspace or given_config():
        raise InputError(
            "--connect uses the server's workspace and facts: drop --config, --facts, --no-workspace"
        )
    if not (token := os.environ.get("TIEOUT_TOKEN")):
        raise InputError("--connect needs a token in TIEOUT_TOKEN; `tieout token` makes one")
    return click.get_current_context().with_resource(connect(url, token)).gate(policy)


def _header(given: str) -> tuple[str, str]:
    name, colon, value = given.partition(":")
    value = secrets.expand(value.strip()).strip()
    if not (colon and _HEADER_NAME.fullmatch(name) and value.isprintable()):
        raise InputError(
            "--header: expected a name, a colon and one line, as in 'Authorization: Bearer ${TOKEN}'"
        )
    return name, value


def _report_rules(gate: "Gate") -> None:
    if limited := [rule for rule in gate.rules if rule.without_text]:
        _tell("the proxy sees no conversation, which these rules read:")
    for rule in limited:
        _tell(f"  {rule.id} ({rule.source}): {rule.without_text}")


def _tell(message: str) -> None:
    """On standard error, since standard output is the client's."""
    click.echo(f"tieout: {output.printable(message)}", err=True)


class _LogToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


def _log_to_stderr() -> None:
    log = logging.getLogger("tieout")
    log.handlers, log.propagate = [_LogToStderr()], False
    log.setLevel(logging.INFO)
