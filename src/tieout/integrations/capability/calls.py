"""The name and arguments under which a policy knows one of pydantic-ai's calls."""

from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.output import OutputContext
from pydantic_core import to_jsonable_python

from tieout.documents import json_text, json_values
from tieout.errors import InputError
from tieout.integrations.arguments import as_read
from tieout.integrations.capability.history import latest_text

#: How pydantic-ai names an output tool that the program has not named.
_UNNAMED = "final_result"


def tool_arguments(args: dict[str, Any], tool_def: ToolDefinition) -> object:
    """As the tool's schema names them, where the fields of a lone model stand in its place."""
    plain, schema = {name: _plain(value) for name, value in args.items()}, tool_def.parameters_json_schema
    if len(plain) == 1 and plain.keys().isdisjoint(schema.get("properties", plain)):
        (lone,) = plain.values()
        plain = lone if isinstance(lone, dict) else plain
    return as_read(plain, schema)[0]  # An MCP server's tool, or an external one, gets them unconverted.


def output_call(ctx: RunContext[Any], context: OutputContext, output: object) -> tuple[str, object]:
    """The name and arguments of the output function that is about to get this output."""
    name, plain = context.function_name, _plain(output)
    if context.tool_call and not (name and context.tool_call.tool_name.startswith(_UNNAMED)):
        name = context.tool_call.tool_name
    if name is None:
        return _chosen(latest_text(ctx), plain)
    return name, _named(
        plain, list(context.object_def.json_schema.get("properties", ())) if context.object_def else []
    )


def runs_a_function(ctx: RunContext[Any], tool: str) -> bool:
    """Whether an output tool's arguments go to a function, and not to the caller."""
    found = ctx.tool_manager.tools.get(tool) if ctx.tool_manager and ctx.tool_manager.tools else None
    processor = getattr(found.toolset, "processors", {}).get(tool) if found else None
    return getattr(processor, "_function_schema", None) is not None


def _chosen(text: str, plain: object) -> tuple[str, object]:
    """Among several outputs that come as text, only the model's own words say which it chose."""
    try:
        choice = json_text.loads(text[text.find("{") : text.rfind("}") + 1], "the output")["result"]
        return str(choice["kind"]), _named(plain, list(choice["data"]))
    except (LookupError, TypeError) as error:
        raise InputError("the output does not say which function it is for") from error


def _named(plain: object, names: list[str]) -> object:
    """A function of one parameter is shown to hooks as that parameter's bare value."""
    is_bare = len(names) == 1 and not (isinstance(plain, dict) and names[0] in plain)
    return {names[0]: plain} if is_bare else plain


def _plain(value: object) -> object:
    try:
        return json_values.plain(value)
    except InputError:  # Such as a URL. Pydantic is second choice because it turns a Decimal into text.
        return to_jsonable_python(value, fallback=str)
