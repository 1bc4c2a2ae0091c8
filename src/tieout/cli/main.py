"""The `tieout` command. Each subcommand's module loads only when it is used."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import TracebackType
from typing import Any, TextIO

import click

from tieout.cli.output import Exit, printable
from tieout.errors import EvidenceError, TieoutError, UnavailableError

#: For each job, from a command's name to `module:attribute` in this package, as --help lists them.
JOBS = {
    "Start here": {
        "demo": "demo.command:demo",
        "scan": "scan:scan",
    },
    "Write a policy and check actions": {
        "gate": "gate:gate",
        "policy": "policy:policy",
        "replay": "replay:replay",
        "mcp": "mcp:mcp",
        "install-opa": "policy:install_opa",
    },
    "Check claims against a system of record": {
        "score": "score:score",
        "profile": "profiles:profile",
        "sign": "reconcile:sign",
        "reconcile": "reconcile:reconcile",
        "task": "tasks:task",
        "worker": "worker:worker",
    },
    "Run a workspace": {
        "init": "workspace:init",
        "agent": "holders:agent",
        "reviewer": "holders:reviewer",
        "key": "holders:key",
        "token": "tokens:token",
        "serve": "serve:serve",
    },
    "Review and audit": {
        "review": "review:review",
        "notices": "review:notices",
        "ledger": "ledger:ledger",
        "trust": "ledger:trust",
        "verify": "verify:verify",
        "erase": "erase:erase",
    },
    "Compare data sets": {
        "drill": "drill:drill",
        "receipt": "receipts:receipt",
        "compare": "receipts:compare",
    },
}
COMMANDS = {name: home for commands in JOBS.values() for name, home in commands.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            from tieout.documents.shapes import suggestion

            ctx.fail(f"No such command {cmd_name!r}; {suggestion(cmd_name, COMMANDS)}")
        module, _, attribute = COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"tieout.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, names in JOBS.items():
            found = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(120)) for name, each in found if each]
                )

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with _exit_codes():  # --help and --version print from here.
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_codes():
            return super().invoke(ctx)


@contextmanager
def _exit_codes() -> Iterator[None]:
    """Python and Click end most faults with 1, which here means a failed check."""
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()  # A fault must show now, while it can still decide the exit code.
    except TieoutError as error:
        _complain(str(error))
        if isinstance(error, UnavailableError):
            sys.exit(Exit.NO_VERDICT)
        sys.exit(Exit.FAILED if isinstance(error, EvidenceError) else Exit.BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        _discard(sys.stdout)
        sys.exit(141)
    except OSError as error:
        _discard(sys.stdout)
        _complain(f"{error.filename or 'the output could not be written'}: {error.strerror or error}")
        sys.exit(Exit.NO_VERDICT)
    except (click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except Exception:
        sys.excepthook = _end_crash
        raise


def _end_crash(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
    """A fault of tieout itself keeps its traceback, and is no verdict."""
    sys.__excepthook__(kind, error, frames)
    sys.exit(Exit.NO_VERDICT)


def _complain(message: str) -> None:
    try:
        click.echo(f"tieout: {printable(message, keep_lines=True)}", err=True)
    except OSError:
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Python flushes the stream once more as it exits, and would change the exit code if that failed."""
    with suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="tieout")
@click.option("--config", metavar="FILE", help="The workspace's tieout.toml; also accepted after a command.")
def main(config: str | None) -> None:
    """Verify AI agents with deterministic code. Start with `tieout demo`.

    \b
    Exit codes:
      0  passed
      1  failed the check
      2  bad input or usage; nothing was written
      3  no verdict: held for review, or could not check
    """
