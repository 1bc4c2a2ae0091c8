"""What OPA's syntax tree says about a policy's rules, and the rewrite that makes findings name their line."""

from base64 import b64decode
from collections.abc import Iterator
from typing import Any

import msgspec

#: A located set holds `[source, finding]` pairs, under the name of the original set with this prefix.
LOCATED = "tieout_"


class RegoRule(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is known of one Rego rule without running it. Stored bundles hold these fields."""

    package: str
    name: str
    file: str
    line: int
    last_line: int
    is_set: bool = False
    is_default: bool = False
    label: str | None = None
    """The `rule` of its findings, where that is written out."""
    tools: list[str] = []
    """The tools that its body demands by name; empty if it names none."""
    reads: dict[str, int] = {}
    """Paths under `input`, two steps deep, with the line of each."""
    calls: dict[str, int] = {}

    @property
    def source(self) -> str:
        """Its place, such as `logic.rego:7`."""
        return f"{self.file}:{self.line}"


def package_of(tree: dict[str, Any]) -> str:
    """A module's package, such as `tieout.logic`."""
    return ".".join(str(term["value"]) for term in tree["package"]["path"][1:])


def rules_of(tree: dict[str, Any], file: str) -> Iterator[RegoRule]:
    """The rules in the syntax tree of one file."""
    for rule in tree.get("rules", []):
        head, line = rule["head"], rule["location"]["row"]
        reads: dict[str, int] = {}
        calls: dict[str, int] = {}
        for node in _nodes(rule):
            if (path := _path(node))[:1] == ["input"]:
                reads.setdefault(".".join(path[1:3]), node.get("location", {}).get("row", line))
            terms = node["value"] if node.get("type") == "call" else node.get("terms")
            if isinstance(terms, list):
                calls.setdefault(".".join(_path(terms[0])), node.get("location", {}).get("row", line))
        yield RegoRule(
            package_of(tree),
            _name(head),
            file,
            line,
            line + _text(rule).count("\n"),
            is_set=_is_set(head),
            is_default=rule.get("default", False),
            label=_label(head.get("key", {})),
            tools=[] if "else" in rule else _tools(rule.get("body", [])),
            reads=reads,
            calls=calls,
        )


def locate(text: str, tree: dict[str, Any], file: str, names: set[str]) -> str:
    """Turn `deny contains X` into `tieout_deny contains ["file:line", X]`. No line moves."""
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    pieces, done = [], 0
    for rule in tree.get("rules", []):
        head = rule["head"]
        # A further body under one head has the body's text where its head's would be.
        if _name(head) not in names or not _is_set(head) or not _text(head).startswith(_name(head)):
            continue
        row = head["location"]["row"]
        start = text.index(_text(head), max(done, starts[row - 1]))
        before, key, after = _text(head).rpartition(_text(head["key"]))
        source = msgspec.json.encode(f"{file}:{row}").decode()
        pieces += [text[done:start], f"{LOCATED}{before}[{source}, {key}]{after}"]
        done = start + len(_text(head))
    return "".join([*pieces, text[done:]])


def _name(head: dict[str, Any]) -> str:
    return str(head["ref"][0]["value"])


def _is_set(head: dict[str, Any]) -> bool:
    return "key" in head and "value" not in head and len(head["ref"]) == 1


def _text(node: dict[str, Any]) -> str:
    return b64decode(node["location"].get("text") or "").decode()


def _nodes(node: object) -> Iterator[dict[str, Any]]:
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += reversed(node.values())
        elif isinstance(node, list):
            pending += reversed(node)


def _path(term: dict[str, Any]) -> list[str]:
    """The steps of a reference, as far as they are written out."""
    if term.get("type") != "ref" or term["value"][0]["type"] != "var":
        return []
    steps = [term["value"][0]["value"]]
    for step in term["value"][1:]:
        if step["type"] != "string":
            break
        steps.append(step["value"])
    return steps


def _label(key: dict[str, Any]) -> str | None:
    for name, value in key["value"] if key.get("type") == "object" else ():
        if name.get("value") == "rule" and value["type"] == "string":
            return str(value["value"])
    return None


def _tools(body: list[dict[str, Any]]) -> list[str]:
    for expression in body:
        terms = expression["terms"]
        if (
            expression.get("negated")
            or "with" in expression
            or not isinstance(terms, list)
            or len(terms) != 3
        ):
            continue
        if _path(terms[0]) not in (["equal"], ["eq"], ["internal", "member_2"]):
            continue
        for subject, value in (terms[1:], terms[:0:-1]):
            choices = value["value"] if value["type"] in ("set", "array") else [value]
            if _path(subject) == ["input", "tool"] and all(item["type"] == "string" for item in choices):
                return [item["value"] for item in choices]
    return []
