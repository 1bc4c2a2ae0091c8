"""Storing a profile, after checking that it can give repeatable verdicts."""

from msgspec.structs import replace

from tieout.documents import shapes
from tieout.errors import InputError, UnavailableError
from tieout.evidence.kinds.profile import PROFILE, ProfileText
from tieout.scoring import advice
from tieout.scoring.profile import Profile
from tieout.scoring.source_spec import SourceSpec
from tieout.sources import sql
from tieout.store import registry
from tieout.views.registry import StoredProfile
from tieout.workspace.names import check_name
from tieout.workspace.runtime import Runtime


def put(runtime: Runtime, profile: Profile) -> StoredProfile:
    """The same text again makes no new version."""
    document = profile.document
    if profile.name is None:
        raise document.error((), 'a stored profile needs a name, as in name = "portfolio"')
    try:
        check_name(profile.name, "the profile's name")
    except InputError as error:
        raise document.error(("name",), str(error)) from error
    if profile.source is None:
        raise document.error((), "a stored profile needs a [source] to read the record from")
    _check_repeatable(profile, profile.source)
    warnings = advice.hidden_by_the_average(profile) + _check_connection(runtime, profile, profile.source)

    with runtime.recording() as recording:
        last = recording.registry.profiles.get(profile.name)
        if last is None or last.text != profile.text:
            stored = ProfileText(profile.name, last.version + 1 if last else 1, profile.text)
            entry = recording.append(PROFILE, stored, f"{stored.name} v{stored.version} stored")
            registry.add_profile(recording.db, stored, recording.time, entry)
        current = registry.profile_versions(recording.db, profile.name)[-1]
    for name in sorted(profile.agent_rules.keys() - recording.registry.agents.keys()):
        near = shapes.suggestion(name, recording.registry.agents)
        warnings.append(f"{document.place(('agents', name))}: no agent has this name yet; {near}")
    return replace(current, warnings=warnings)


def history(runtime: Runtime, name: str) -> list[StoredProfile]:
    with runtime.reading() as view:
        return registry.profile_versions(view.db, view.registry.profile(name).name)


def _check_repeatable(profile: Profile, source: SourceSpec) -> None:
    root = profile.tree()
    for name, query in source.lists.items():
        rules = root.keys.get(name, root.other)
        if not (rules.key or rules.unordered or sql.is_ordered(query)):
            raise profile.document.error(
                ("source", "lists", name),
                "a database may return these rows in any order; add ORDER BY, or give the list a key or "
                "unordered = true under [fields]",
            )


def _check_connection(runtime: Runtime, profile: Profile, source: SourceSpec) -> list[str]:
    """A connection that is unknown here is only a warning: the process that reconciles may have it."""
    try:
        fault = runtime.connections.fault(source)
    except UnavailableError as error:
        return [f"{profile.document.place(('source', 'connection'))}: {error}"]
    if fault is None:
        return []
    error_found = profile.document.error(("source", fault[0]), fault[1])
    if source.connection in runtime.connections:
        raise error_found
    return [str(error_found)]
