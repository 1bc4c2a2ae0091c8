"""Rego sources into one WebAssembly module, by OPA's own compiler, cached by digest."""

import difflib
import hashlib
import json
import logging
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from tieout.gate.rego import cache, corrections, opa, outline
from tieout.gate.rego.errors import RegoError
from tieout.gate.rego.outline import LOCATED, RegoRule

#: From a layer to the package that holds its rules.
PACKAGES = {"policy": "tieout.policy", "logic": "tieout.logic"}
SETS = ("deny", "review")
_FORMAT = 3  # Raising it would make every stored bundle need OPA again.


class Sources(msgspec.Struct, frozen=True):
    """All that goes into one compiled module."""

    modules: dict[str, str]
    """Rego text by file name."""
    questions: dict[str, str] = {}
    """Further references to evaluate, such as `data.x.allow`, each under the name of its answer."""
    question_input: str | dict[str, str] | None = None
    """What "decision" sees as `input`: a reference into the action, or an object of such references."""

    def digest(self) -> str:
        """Equal for sources that compile to the same module."""
        return hashlib.sha256(msgspec.json.encode([_FORMAT, self], order="sorted")).hexdigest()


class Compiled(msgspec.Struct, frozen=True):
    """The module answers with an object: the questions' names, and keys such as `policy.allow`."""

    digest: str
    wasm: bytes
    packages: list[str]
    rules: list[RegoRule]
    old_syntax: bool
    has_later_corrections: bool = False

    def uncorrected(self) -> list[str]:
        """The builtins that it calls and gets wrong, because an earlier release compiled it."""
        called = {name for rule in self.rules for name in rule.calls}
        return [] if self.has_later_corrections else sorted(called & corrections.LATER_CORRECTIONS)


def compile_rego(sources: Sources) -> Compiled:
    """The compiled module, from the cache if it is there. Raises RegoError for what OPA refuses."""
    name = f"{sources.digest()}.2.rego"  # The first release shares the cache, and lacks later stand-ins.
    if kept := cache.read(name):
        with suppress(msgspec.MsgspecError):
            return msgspec.msgpack.decode(kept, type=Compiled)
    with _scratch(sources.modules) as folder:
        compiled = _compile(sources, folder)
    cache.write(name, msgspec.msgpack.encode(compiled))
    return compiled


def correct(compiled: Compiled, sources: Sources, name: str) -> Compiled:
    """Compile a stored bundle's Rego again. Without OPA it runs as it was built, with a warning."""
    if opa.find():
        return compile_rego(sources)
    logging.getLogger("tieout").warning(
        "%s: built by an earlier tieout, whose %s can differ from OPA's; run `tieout policy build` again",
        name,
        " and ".join(compiled.uncorrected()),
    )
    return compiled


def check_types(sources: Sources, compiled: Compiled, schema: bytes) -> list[tuple[str, str]]:
    """What `opa check` finds when it knows the JSON Schema of `input`."""
    with _scratch(sources.modules) as folder:
        (folder / "input.json").write_bytes(schema)
        flags = _syntax_flags(compiled.old_syntax)
        try:
            opa.run(folder / "rego", "check", "-f", "json", "-m", "-1", "-s", "../input.json", *flags, ".")
        except RegoError as error:
            return error.problems
    return []


@contextmanager
def _scratch(modules: dict[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tieout-") as folder:
        _write(Path(folder, "rego"), modules)
        yield Path(folder)


def _write(folder: Path, modules: dict[str, str]) -> None:
    for name, text in modules.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def _syntax_flags(old_syntax: bool) -> list[str]:
    return ["--v0-compatible"] if old_syntax else []


def _compile(sources: Sources, scratch: Path) -> Compiled:
    folder = scratch / "rego"
    trees, old_syntax = _parse(folder, list(sources.modules))
    rules = [rule for name, tree in trees.items() for rule in outline.rules_of(tree, name)]
    packages = {name: outline.package_of(tree) for name, tree in trees.items()}
    _refuse_unreachable(packages, trees, asked=bool(sources.questions))

    flags = _syntax_flags(old_syntax)
    capabilities = json.loads(opa.run(folder, "capabilities", "--current", *flags))
    forbidden = {builtin["name"] for builtin in capabilities["builtins"] if builtin.get("nondeterministic")}
    capabilities["builtins"] = [item for item in capabilities["builtins"] if item["name"] not in forbidden]
    capabilities["builtins"] += [
        {"name": corrections.PREFIX + item["name"], "decl": item["decl"]}
        for item in capabilities["builtins"]
        if item["name"] in corrections.CORRECTED
    ]
    capabilities["allow_net"] = []  # A schema in an annotation could name a URL.
    (scratch / "capabilities.json").write_text(json.dumps(capabilities), encoding="utf-8")
    flags += ["--capabilities", "../capabilities.json"]
    try:
        opa.run(folder, "check", "-f", "json", *flags, ".")
    except RegoError as error:
        raise RegoError([(place, _reworded(cause, forbidden)) for place, cause in error.problems]) from error

    _write(folder, _with_entry(sources, trees, rules))
    opa.run(folder, "build", "-t", "wasm", "-e", "tieout_entry/result", "-o", "../out.tar.gz", *flags, ".")
    with tarfile.open(scratch / "out.tar.gz") as bundle:
        member = bundle.extractfile("/policy.wasm")
        assert member is not None
        return Compiled(
            sources.digest(),
            member.read(),
            sorted(set(packages.values())),
            rules,
            old_syntax,
            has_later_corrections=True,
        )


def _parse(folder: Path, names: list[str]) -> tuple[dict[str, Any], bool]:
    """Syntax trees by file, and whether it took the syntax from before OPA 1.0 to read them."""

    def trees(*flags: str) -> dict[str, Any]:
        command = ("parse", "-f", "json", "--json-include", "locations,-comments", *flags)
        return {name: json.loads(opa.run(folder, *command, f"./{name}")) for name in names}

    try:
        return trees(), False
    except RegoError as error:
        with suppress(RegoError):
            return trees(*_syntax_flags(True)), True
        raise RegoError([(place.removeprefix("./"), cause) for place, cause in error.problems]) from error


def _refuse_unreachable(packages: dict[str, str], trees: dict[str, Any], *, asked: bool) -> None:
    """Rules in a misspelt package would silently never run."""
    known = list(PACKAGES.values())
    unused = not asked and not set(known) & set(packages.values())
    for name, package in packages.items():
        near = package not in known and difflib.get_close_matches(package, known, n=1, cutoff=0.88)
        place = f"{name}:{trees[name]['package']['location']['row']}"
        if near:
            raise RegoError([(place, f"nothing reads package {package}; did you mean {near[0]}?")])
        if unused:
            advice = (
                f'use {" or ".join(known)}, or set [rego] decision = "data.{package}.allow" in policy.toml'
            )
            raise RegoError([(place, f"nothing reads package {package}; {advice}")])


def _reworded(cause: str, forbidden: set[str]) -> str:
    name = cause.removeprefix("undefined function ")
    if name not in forbidden:
        return cause
    advice = "; the time is in input.now" if name == "time.now_ns" else ""
    return f"{name} is forbidden, because the same action must always get the same verdict{advice}"


def _with_entry(sources: Sources, trees: dict[str, Any], rules: list[RegoRule]) -> dict[str, str]:
    """The modules to add or replace, so that one evaluation answers everything."""
    modules: dict[str, str] = {}
    entry = ["package tieout_entry", "import rego.v1", 'answer["ran"] := true']
    for layer, package in PACKAGES.items():
        own = [rule for rule in rules if rule.package == package]
        located = {rule.name for rule in own if rule.is_set and rule.name in SETS}
        for name, tree in trees.items():
            if outline.package_of(tree) == package:
                modules[name] = outline.locate(sources.modules[name], tree, name, located)
        # Other rules may read the original sets.
        originals = [
            f"{name} contains {LOCATED}x[1] if some {LOCATED}x in {LOCATED}{name}" for name in located
        ]
        modules[f"{LOCATED}{layer}.rego"] = "\n".join([f"package {package}", "import rego.v1", *originals])
        for name in sorted({rule.name for rule in own} & {"allow", *SETS}):
            name = LOCATED + name if name in located else name
            entry.append(f'answer["{layer}.{name}"] := data.{package}.{name}')
    given = sources.question_input
    if isinstance(given, dict):
        entry += [f"given[{json.dumps(name)}] := {reference}" for name, reference in given.items()]
    for name, reference in sources.questions.items():
        body = f"x := {reference}"
        if given and name == "decision":
            body = f"y := {given if isinstance(given, str) else 'given'}; {body} with input as y"
        entry.append(f"answer[{json.dumps(name)}] := x if {{ {body} }}")
    clauses, needed = corrections.stand_ins({name for rule in rules for name in rule.calls})
    entry += [f"result := x if {{ x := answer{clauses} }}", needed]
    return modules | {f"{LOCATED}entry.rego": "\n".join(entry)}
