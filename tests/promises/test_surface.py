"""Programs rely on every line of surface.txt. Lines may be added; none may change or go.

To add the new ones: python tests/promises/test_surface.py > tests/promises/surface.txt
"""

import inspect
import json
import re
import typing
from importlib import import_module
from pathlib import Path

import click
import msgspec

import tieout
from tieout.cli.main import main
from tieout.server import openapi
from tieout.server.app import OPERATIONS

MODULES = [
    "tieout",
    *(f"tieout.integrations.{name}" for name in ("langchain", "openai_agents", "pydantic_ai")),
]
#: Users get these from tieout, and do not construct them.
MADE_BY_US = (msgspec.Struct, Exception, tieout.Gate, tieout.Conversation, tieout.Workspace, tieout.Profile)
UNDOCUMENTED = ["tieout.Profile.tree", "tieout.Replay.by_rule"]


def parameters(name, function):
    """A line for each, so that adding one changes no other line."""
    yield f"{name}()"
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(given):
        position = "keyword" if each.kind is each.KEYWORD_ONLY else place
        yield f"{name}({position}: {each.replace(annotation=each.empty)})"


def inner_fields(name, kind, outer=()):
    """The fields of what a result holds, such as `Decision.findings.rule`. They are its JSON's keys too."""
    for field in msgspec.structs.fields(kind) if issubclass(kind, msgspec.Struct) else ():
        if outer:
            yield f"{name}.{field.name}"
        for inner in structs_in(field.type):
            if inner not in outer:
                yield from inner_fields(f"{name}.{field.name}", inner, (*outer, kind))


def structs_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, msgspec.Struct):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from structs_in(argument)


def members(name, kind):
    yield name
    if not issubclass(kind, MADE_BY_US):
        yield from parameters(name, kind)
    if name.startswith("tieout.integrations"):
        return  # Their methods are the frameworks' hooks.
    yield from (f"{name}.{field}" for field in getattr(kind, "__struct_fields__", ()))
    yield from inner_fields(name, kind)
    for member, value in vars(kind).items():
        if member.startswith("_") or f"{name}.{member}" in UNDOCUMENTED:
            continue
        if isinstance(value, property):
            yield f"{name}.{member}"
        elif inspect.isfunction(value) or isinstance(value, classmethod):
            yield from parameters(f"{name}.{member}", getattr(kind, member))


def commands(name, command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    yield " ".join([name, *(each.make_metavar(click.Context(command)) for each in arguments)])
    yield from (f"{name} {flag}" for each in command.params if each not in arguments for flag in each.opts)
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(f"{name} {child}", command.get_command(None, child))


def surface():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            yield from (members if inspect.isclass(value) else parameters)(name, value)
    yield from commands("tieout", main)
    for endpoint in (each.endpoint for each in OPERATIONS):
        yield f"{endpoint.method} {endpoint.path}"
        for field in getattr(endpoint.given, "__struct_fields__", ()):
            yield f"{endpoint.method} {endpoint.path} takes {field}"


def test_the_surface_is_the_pinned_one():
    assert set(surface()) == set(Path(__file__).with_name("surface.txt").read_text().splitlines())


def test_every_published_schema_keeps_its_name():
    published = set(Path(__file__).with_name("schemas.txt").read_text().split())
    described = openapi.describe(OPERATIONS)
    assert published == described["components"]["schemas"].keys()
    referred = set(re.findall(r"#/components/schemas/([\w.]+)", json.dumps(described)))
    assert referred <= described["components"]["schemas"].keys()


def test_every_command_has_an_example_in_its_help(cli):
    for line in commands("", main):
        if (words := [word for word in line.split() if word.islower()]) and "--" not in line:
            shown = cli(*words, "--help").stdout
            assert "Commands:" in shown or f"tieout {words[0]}" in shown.partition("Example")[2], line


def test_a_failure_is_false(desk):
    assert desk.reconcile() and desk.verify()
    assert not desk.reconcile(value=5)
    assert not tieout.verify(desk.workspace.bundle() | {"inclusion": []}, desk.workspace.trust())


if __name__ == "__main__":
    print(*surface(), sep="\n")
