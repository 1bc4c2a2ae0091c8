"""A policy as values: read from its folder, or from the bundle that `policy build` wrote."""

import gzip
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import msgspec

from tieout.documents import files, json_text, shapes
from tieout.documents.digests import digest_of
from tieout.documents.json_values import parse_decimal
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.gate.rego.compiler import Compiled
from tieout.gate.settings import Settings, read_kinds, read_settings

SETTINGS = "policy.toml"
BUNDLE = "policy.bundle"
MAX_FACTS_BYTES = 256 * files.MIB


class Contents(msgspec.Struct, frozen=True, omit_defaults=True):
    """Everything that a verdict depends on, beside the inputs of the one decision."""

    settings: str
    modules: dict[str, str]
    schemas: dict[str, Any]
    data: dict[str, Any]
    fact_schemas: dict[str, Any] = {}
    """By kind of record, with the knowledge graph's under "file"."""

    def digest(self) -> str:
        """The name of this version of the policy, in decisions and in the ledger."""
        return f"sha256:{digest_of(self)}"


class PolicyBundle(msgspec.Struct, frozen=True):
    """A whole policy in one value: its contents, its compiled Rego and its facts."""

    format: Literal["tieout/policy/v1"]
    contents: Contents
    compiled: Compiled | None
    facts: dict[str, Any]
    """The value in each fact file, by the name that policy.toml gives it."""

    @classmethod
    def of(cls, contents: Contents, compiled: Compiled | None, facts: dict[str, Any]) -> "PolicyBundle":
        """A bundle in today's format."""
        return cls("tieout/policy/v1", contents, compiled, facts)

    def pack(self) -> bytes:
        """The bytes of a `.bundle` file, which is gzipped JSON."""
        return gzip.compress(json_text.dumps(self), compresslevel=6, mtime=0)

    @classmethod
    def unpack(cls, packed: bytes, name: str) -> "PolicyBundle":
        """The bundle in these bytes. `name` is what an error calls them."""
        try:
            stream = zlib.decompressobj(wbits=31)
            text = stream.decompress(packed, 2 * MAX_FACTS_BYTES)
            if not stream.eof:
                raise ValueError("it is cut off or too large")
            bundle = msgspec.json.Decoder(cls, float_hook=parse_decimal).decode(text)
            for module in map(PurePosixPath, bundle.contents.modules):
                if module.is_absolute() or ".." in module.parts or set("\\:") & set(str(module)):
                    raise ValueError(f"{module} lies outside the policy")
        except (zlib.error, ValueError, msgspec.MsgspecError, RecursionError) as error:
            raise InputError(
                f"{name}: not a policy folder, or a bundle from `policy build`: {error}"
            ) from error
        return bundle


def read_policy(path: Path, facts: Path | None) -> tuple[PolicyBundle, TomlDocument]:
    """A policy and its settings. `facts` is a folder to take the fact files from instead."""
    if path.is_dir():
        return _read_folder(path, facts or path)
    bundle = PolicyBundle.unpack(files.read_bytes(path, MAX_FACTS_BYTES), str(path))
    document = TomlDocument(bundle.contents.settings, str(path / SETTINGS))
    if facts:
        bundle = msgspec.structs.replace(bundle, facts=_read_facts(document, read_settings(document), facts))
    return bundle, document


def _read_folder(folder: Path, facts_folder: Path) -> tuple[PolicyBundle, TomlDocument]:
    names = list(_walk(folder))
    text = files.read_text(folder / SETTINGS) if os.path.lexists(folder / SETTINGS) else ""
    document = TomlDocument(text, str(folder / SETTINGS))
    settings = read_settings(document)
    facts = _read_facts(document, settings, facts_folder)
    modules = {
        name: files.read_text(folder / name)
        for name in names
        if name.lower().endswith(".rego") and not name.endswith("_test.rego")
    }
    for name in names:
        if name.lower().endswith((".rego.txt", ".toml.txt")) or (name in modules and name[-5:] != ".rego"):
            raise InputError(f"{folder / name}: would not be read; its name must end in .rego or .toml")
        if name != SETTINGS and name.lower() == SETTINGS and not text:
            raise InputError(f"{folder / name}: would not be read; name it {SETTINGS}")
    schemas = _read_schemas(folder, settings.schemas)
    of_facts = {name: kind.schema for name, kind in read_kinds(document, settings).items()}
    if isinstance(of_graph := settings.facts.get("schema"), str):
        of_facts["file"] = of_graph
    data = _read_data(folder, [name for name in names if name not in facts]) if modules else {}
    return PolicyBundle.of(
        Contents(document.text, modules, schemas, data, _read_schemas(folder, of_facts)),
        _built(folder),
        facts,
    ), document


def _read_schemas(folder: Path, given: Mapping[str, object]) -> dict[str, Any]:
    """Each schema as it is written inline, or from the file that is named."""
    return {
        name: json_text.load(folder / schema) if isinstance(schema, str) else schema
        for name, schema in given.items()
        if schema is not None
    }


def _walk(folder: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    # Hidden names hold editors' scraps, and the second copy of every file in a Kubernetes volume.
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()


def _read_facts(document: TomlDocument, settings: Settings, folder: Path) -> dict[str, Any]:
    wanted: dict[shapes.Steps, str | None] = {
        ("facts", name, "file"): kind.file for name, kind in read_kinds(document, settings).items()
    }
    wanted["facts", "file"] = settings.facts.get("file")
    facts = {}
    for steps, name in wanted.items():
        if name is not None and name not in facts:
            if not os.path.lexists(folder / name):
                raise document.error(steps, f"there is no file {folder / name}")
            facts[name] = json_text.load(folder / name, MAX_FACTS_BYTES)
    return facts


def _read_data(folder: Path, names: list[str]) -> dict[str, Any]:
    """As in an OPA bundle, the file `a/b/data.json` is `data.a.b`."""
    data: dict[str, Any] = {}
    for name in names:
        *steps, file = name.split("/")
        if file in ("data.yaml", "data.yml"):
            raise InputError(f"{folder / name}: YAML is not read; save it as data.json")
        if file != "data.json":
            continue
        parent, key = {"data": data}, "data"
        for step in steps:
            parent, key = parent.setdefault(key, {}), step
            if not isinstance(parent, dict):
                break
        if not isinstance(parent, dict) or parent.get(key):
            raise InputError(f"{folder / name}: a data.json further up already gives this part of the data")
        parent[key] = json_text.load(folder / name, MAX_FACTS_BYTES)
        if not steps:
            data = shapes.convert(parent[key], dict[str, Any], str(folder / name))
    return data


def _built(folder: Path) -> Compiled | None:
    """The compiled Rego of a bundle in the folder. It is used only if the sources are still the same."""
    try:
        return PolicyBundle.unpack(files.read_bytes(folder / BUNDLE, MAX_FACTS_BYTES), BUNDLE).compiled
    except InputError:
        return None
