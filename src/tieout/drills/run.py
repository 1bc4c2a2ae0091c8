"""`tieout.drill`: from the caller's arguments to a receipt."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import msgspec

from tieout.documents import files, shapes
from tieout.documents.files import StrPath
from tieout.drills import receipt
from tieout.drills.differences import writing
from tieout.drills.receipt import Receipt
from tieout.drills.tables import plan as plans
from tieout.drills.tables.plan import File, Plan, Table
from tieout.drills.watcher import Watcher
from tieout.errors import InputError, needs_extra
from tieout.scoring.profile import Profile
from tieout.tables.columns import Conventions
from tieout.values import timestamps

MEMORY_MIB, LEAST_MEMORY_MIB = 640, 128

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls", ".ods", ".gz")


class ExitDrill(msgspec.Struct, frozen=True):
    """What a drill of ExitDrill's files reads, as a `Plan` is for tables."""

    baseline: str
    export: str
    attachment_root: StrPath | None

    def files(self) -> list[str]:
        return [self.baseline, self.export]


def drill(
    baseline: StrPath | None = None,
    export: StrPath | None = None,
    *,
    key: str | Sequence[str] = (),
    profile: Profile | StrPath | None = None,
    plan: StrPath | None = None,
    attachment_root: StrPath | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    differences: StrPath | None = None,
    memory_mib: int = MEMORY_MIB,
) -> Receipt:
    """Hold an export against a baseline, and return the counts.

    With `key` the two files are tables, and without it ExitDrill documents. A `plan` file takes the place
    of all arguments but the last two. `differences` names a CSV file for the rows and fields at fault.
    """
    job = prepare(baseline, export, key, profile, plan, attachment_root, sheet, decimal, dates, encoding)
    files.check_outputs([*job.files(), plan], [differences])
    return run(job, differences, memory_mib, Watcher())


def prepare(
    baseline: StrPath | None,
    export: StrPath | None,
    key: str | Sequence[str],
    profile: Profile | StrPath | None,
    plan: StrPath | None,
    attachment_root: StrPath | None,
    sheet: str | None,
    decimal: str | None,
    dates: str | None,
    encoding: str | None,
) -> Plan | ExitDrill:
    """What to drill. An argument that would have no effect is refused."""
    for_tables = {
        "--key": key,
        "--profile": profile,
        "--sheet": sheet,
        "--decimal": decimal,
        "--dates": dates,
        "--encoding": encoding,
    }
    if plan is not None:
        others = {"BASELINE": baseline, "EXPORT": export, "--attachment-root": attachment_root} | for_tables
        _refuse(others, "cannot go with --plan; the plan file says what to compare, and how")
        return plans.load(plan)
    if baseline is None or export is None:
        raise InputError("give a baseline and an export, or --plan")
    paths = os.fspath(baseline), os.fspath(export)
    files.check_inputs(*paths, profile)
    if any("://" in path for path in paths):
        raise InputError(
            "a baseline or export is a file here; a database goes in a plan file, with its query"
        )
    if not key:
        for path in paths:
            if path.lower().endswith(_TABLE_SUFFIXES):
                raise InputError(f"{path}: name the column that identifies a row, as in --key id")
        _refuse(for_tables, "is for tables, which need --key too")
        return ExitDrill(*paths, attachment_root)
    _refuse({"--attachment-root": attachment_root}, "is for ExitDrill files, which take no --key")
    names = (key,) if isinstance(key, str) else tuple(key)
    if twice := plans.repeated(names):
        raise InputError(f"the key names the column {twice!r} twice")
    conventions = shapes.convert(
        {"decimal": decimal, "dates": dates, "encoding": encoding}, Conventions, "drill"
    )
    first, second = (File(path, sheet, conventions) for path in paths)
    rules = profile if profile is None or isinstance(profile, Profile) else Profile.load(profile)
    return Plan((Table(name=plans.ONLY_TABLE, baseline=first, export=second, key=names, profile=rules),))


def run(job: Plan | ExitDrill, differences: StrPath | None, memory_mib: int, watcher: Watcher) -> Receipt:
    if memory_mib < LEAST_MEMORY_MIB:
        raise InputError(f"a drill needs a memory limit of at least {LEAST_MEMORY_MIB} MiB")
    with writing(differences) if differences is not None else nullcontext() as record:
        if isinstance(job, Plan):
            with needs_extra("tables"):
                from tieout.drills.tables import dimensions as tables

                found = tables.measure(job, memory_mib * files.MIB, record, watcher)
        else:
            from tieout.drills.exitdrill import dimensions

            found = dimensions.measure(job.baseline, job.export, job.attachment_root, record, watcher)
        return receipt.issue(found, timestamps.utc_now())


def _refuse(arguments: Mapping[str, object], cause: str) -> None:
    for name, value in arguments.items():
        if value:
            raise InputError(f"{name} {cause}")
