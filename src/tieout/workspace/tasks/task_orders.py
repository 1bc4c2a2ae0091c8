"""What a submitter asks for, read and checked before any agent spends work on it."""

import os
import re
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from tieout.documents import files, json_text, json_values, shapes
from tieout.errors import InputError
from tieout.gate.action import read_action
from tieout.scoring.source_spec import SourceSpec
from tieout.sources import sql
from tieout.store.registry import Registry
from tieout.values import durations
from tieout.workspace.config import Config

MAX_BYTES = files.MIB
MAX_ACTIONS = 100
TIMEOUT, MAX_ATTEMPTS, RETRY_FOR = 600, 3, 86400


class Order(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    id: str = msgspec.field(default_factory=lambda: f"t-{os.urandom(8).hex()}")
    agent: str
    profile: str
    subject: dict[str, Any] = {}
    input: Any = None
    policy: str | None = None
    context: dict[str, Any] = {}
    plan: Any = None
    """A list of actions once read."""
    timeout: Any = TIMEOUT
    """Seconds; a float once read, as is `retry_for`."""
    max_attempts: Annotated[int, msgspec.Meta(ge=1, le=100)] = MAX_ATTEMPTS
    retry_for: Any = RETRY_FOR


class _Planned(msgspec.Struct, forbid_unknown_fields=True):
    """All that a plan may say of an action. Who acts, when and in what context is not the agent's to say."""

    tool: str | None = None
    args: dict[str, Any] | None = None
    text: str | None = None


def read_order(value: object, name: str) -> Order:
    """Null stands for an absent key."""
    given = _bounded(value, name)
    if not isinstance(given, dict):
        raise InputError(f'{name}: expected an object such as {{"agent": "trader", "profile": "account"}}')
    order = shapes.convert({key: item for key, item in given.items() if item is not None}, Order, name)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}", order.id):
        raise InputError(
            f"{name}: id: must be 1 to 128 ASCII letters, digits or the signs _ . : @ -, "
            "and start with a letter or digit"
        )
    for key, item in order.subject.items():
        if isinstance(item, dict | list):
            raise InputError(
                f"{name}: subject.{key[:80]}: a subject holds single values, not objects or lists"
            )
    if order.policy is None and (order.plan is not None or order.context):
        raise InputError(f"{name}: a 'plan' or 'context' is for the gate, so it needs a 'policy'")
    timeout, retry_for = (
        durations.given(getattr(order, field), f"{name}: {field}") for field in ("timeout", "retry_for")
    )
    if timeout == 0:
        raise InputError(f"{name}: timeout: must be more than 0")
    plan = None if order.plan is None else read_plan(order.plan, f"{name}: plan")
    return replace(order, plan=plan, timeout=timeout, retry_for=retry_for)


def read_plan(value: object, name: str) -> list[dict[str, Any]]:
    """One action or a list of them, where text alone stands for `{"text": ...}`."""
    given = _bounded(value, name)
    items = given if isinstance(given, list) else [given]
    if not 1 <= len(items) <= MAX_ACTIONS:
        raise InputError(f"{name}: a plan has from 1 to {MAX_ACTIONS} actions, and this has {len(items):,}")
    actions = [{"text": item} if isinstance(item, str) else item for item in items]
    for number, action in enumerate(actions):
        place = f"{name}[{number}]" if items is given else name
        shapes.convert(action, _Planned, place)
        read_action(action, place)
    return actions


def check_order(order: Order, name: str, registry: Registry, config: Config) -> None:
    """Refuse an order that no answer could satisfy."""
    try:
        registry.agent(order.agent)
        profile = registry.profile(order.profile).parsed()
    except InputError as error:
        raise type(error)(f"{name}: {error}") from error
    if profile.allowed_agents is not None and order.agent not in profile.allowed_agents:
        raise InputError(f"{name}: {order.agent} may not use the profile {order.profile}")
    assert profile.source is not None  # `profile put` stores none without.
    for key in sorted(_subject_names(profile.source) - order.subject.keys()):
        raise InputError(
            f"{name}: subject: {key!r} is required, for the source of the profile {order.profile}"
        )
    if order.policy is not None and order.policy not in config.settings.policies:
        advice = shapes.suggestion(order.policy, config.settings.policies)
        raise InputError(
            f"{name}: policy: {order.policy!r:.80} is not under [policies] in tieout.toml; {advice}"
        )


def _bounded(value: object, name: str) -> Any:
    given = json_values.plain(value, name, finite=True)
    try:
        size = len(json_text.dumps(given))
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    files.check_size(size, name, MAX_BYTES)
    return given


def _subject_names(spec: SourceSpec) -> set[str]:
    """The names that a source takes from the subject, as far as its profile shows."""
    queries = [spec.query or "", *spec.objects.values(), *spec.lists.values()]
    placed = re.findall(r"\{(\w+)\}", f"{spec.path or ''} {spec.at or ''}")
    bound = [name for query in queries for name in sql.parameter_names(query)]
    return {*bound, *placed, *spec.where.values()}
