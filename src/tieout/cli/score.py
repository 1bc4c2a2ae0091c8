"""`tieout score`, and the table of fields that other commands show too."""

import sys

import click

from tieout.cli import output
from tieout.cli.output import BAD, QUIET, Exit, Styled
from tieout.documents import files, json_text
from tieout.errors import InputError
from tieout.scoring import scorer
from tieout.scoring.profile import Profile
from tieout.scoring.result import Classification, Field, Reason

_MOST_WRONG, _MOST_RIGHT, _WIDEST = 200, 20, 60


@click.command()
@click.argument("claim")
@click.argument("record")
@click.option("--profile", metavar="FILE", help="Weights and tolerances, in TOML.")
@click.option("--agent", metavar="NAME", help="Use this agent's weights from the profile.")
@output.json_option
def score(claim: str, record: str, profile: str | None, agent: str | None, as_json: bool) -> None:
    """Compare a claim with a record, field by field.

    CLAIM and RECORD are JSON files; - is standard input. No workspace is needed.

    \b
    Example:
      tieout score claim.json record.json --profile portfolio.toml
    """
    files.check_inputs(claim, record, profile)
    inputs = json_text.load(claim), json_text.load(record), Profile.load(profile) if profile else None
    try:
        result = scorer.score(*inputs, agent)
    except InputError as error:
        raise InputError(f"{files.display_name(claim)}: {error}") from error
    if as_json:
        output.print_json(result)
    else:
        output.say(output.status(result.classification), f"  {result.summary()}")
        print_fields(result.fields)
    for warning in result.warnings:
        output.warn(warning)
    sys.exit(Exit.FAILED if result.classification is Classification.CATASTROPHIC else Exit.PASSED)


def print_fields(fields: list[Field], *, indent: int = 0) -> None:
    """Print the wrong fields and then the right ones, each up to a limit."""
    wrong = [field for field in fields if not field.match][:_MOST_WRONG]
    shown = wrong + [field for field in fields if field.match][:_MOST_RIGHT]
    output.print_table(
        ["field", "result", "claim", "record", "weight", "rule"], map(_row, shown), indent=indent
    )
    if len(shown) < len(fields):
        output.say((f"{' ' * indent}and {len(fields) - len(shown)} more fields; --json lists all", QUIET))
    if flag := next((f for f in wrong if type(f.claim) is bool and f.rule == "integer"), None):
        advice = f'If the record keeps {flag.path} as 0 or 1, give it type = "boolean" in the profile.'
        output.say((f"{' ' * indent}{advice}", QUIET))


def _row(field: Field) -> list[Styled]:
    absent = field.rule == "presence"
    return [
        field.path,
        (field.reason, BAD) if field.reason else ("match", "green"),
        "-" if absent and field.reason is Reason.OMITTED else _value(field.claim),
        "-" if absent and field.reason is not Reason.OMITTED else _value(field.record),
        str(field.weight),
        ", ".join(filter(None, [field.rule, field.tolerance, "must match" if field.must_match else None])),
    ]


def _value(value: object) -> str:
    text = json_text.dumps(value).decode()
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 3]}..."
