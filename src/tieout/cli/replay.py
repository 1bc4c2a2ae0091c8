"""`tieout replay`."""

import shlex
import sys
from pathlib import Path

import click

from tieout.cli import output, replay_view
from tieout.cli.gate import EXITS, check_order, facts_option
from tieout.documents import json_text
from tieout.errors import InputError


@click.command()
@click.argument("policy")
@click.argument("logs", metavar="LOG...", nargs=-1)
@facts_option
@output.html_option
@replay_view.junit_option
@replay_view.all_option
@click.option("--unsupported", is_flag=True, help="Add advice on ids and amounts that nothing supports.")
@click.option("--agent", metavar="NAME", help="The agent of every action, for rules that ask.")
@click.option("--context", metavar="JSON", help="The context of every action, for rules that ask.")
@click.option("--now", metavar="TIME", help="The time of every action, for logs that hold none.")
@output.json_option
def replay(
    policy: str,
    logs: tuple[str, ...],
    facts: str | None,
    html: str | None,
    junit: str | None,
    everything: bool,
    unsupported: bool,
    agent: str | None,
    context: str | None,
    now: str | None,
    as_json: bool,
) -> None:
    """Find false replies, wrong quotes and broken rules in logs that you already have.

    A LOG is JSON or JSON Lines, gzipped or not, or a folder of them. It may hold the messages or requests
    of OpenAI, Anthropic, Gemini, Bedrock, LangChain, pydantic-ai or the Vercel AI SDK, or the traces of
    OpenTelemetry, Langfuse or LangSmith.

    Exits 1 if the gate would have denied anything, and 3 if something needs review or could not be checked.
    If you have no policy yet, use `tieout scan`.

    \b
    Example:
      tieout replay examples/airline/policy examples/airline/conversations.jsonl --html report.html
    """
    from tieout.cli import cores
    from tieout.gate.evaluator import Evaluator
    from tieout.gate.rules.replies import Replies
    from tieout.replays import run, wording
    from tieout.transcripts.logs import find_logs

    _refuse_log_as_policy(policy, logs)
    setting = run.read_setting(agent, None if context is None else json_text.loads(context, "--context"), now)
    paths = find_logs(logs)
    reports = replay_view.ReportFiles(paths, html, junit, as_json=as_json)
    evaluator = Evaluator(policy, facts, None)
    with replay_view.progress(paths) as advance, cores.several() as spread:
        result = run.replay_logs(
            evaluator,
            paths,
            setting,
            unsupported=unsupported,
            advance=advance,
            watch=reports.watch,
            spread=spread,
        )
    reports.write(result, "replay")
    if as_json:
        output.print_json(result)
    elif not reports.takes_stdout:
        replay_view.print_headline(result)
        replay_view.print_rules(result)
        replay_view.print_findings(result, None if everything else replay_view.FIRST)
        if result.counts.replies and not evaluator.policy.kind(Replies).layers:
            output.say()
            output.say((wording.NO_REPLIES, output.QUIET))
        reports.print_places()
    sys.exit(EXITS[result.verdict])


def _refuse_log_as_policy(policy: str, logs: tuple[str, ...]) -> None:
    advice = f"to check logs without a policy, run: tieout scan {shlex.join([policy, *logs])}"
    if not logs:
        if Path(policy, "policy.toml").exists() or Path(policy).suffix in (".toml", ".bundle"):
            raise click.UsageError("Missing argument 'LOG...'.")
        raise InputError(f"replay needs a POLICY and then a LOG; {advice}")
    check_order(policy, logs[0], "LOG")
    if Path(policy).is_file() and {".json", ".jsonl", ".ndjson"} & set(Path(policy).suffixes):
        raise InputError(f"{policy}: is a log, not a policy; {advice}")
