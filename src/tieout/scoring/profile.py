"""A profile: the weights, tolerances and source for one kind of claim."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec

from tieout.documents import files, shapes
from tieout.documents.json_values import MAX_DEPTH, TOO_DEEP, exact
from tieout.documents.shapes import Steps
from tieout.documents.toml_text import TomlDocument
from tieout.scoring import paths, rules
from tieout.scoring.matching import FieldType
from tieout.scoring.result import RULES_VERSION, WEIGHT_PLACES
from tieout.scoring.rules import IGNORED, MEDIUM, WEIGHT_CLASSES, FieldRule, Node
from tieout.scoring.source_spec import SourceSpec, read_source_spec
from tieout.values import durations

MAX_AGE = 300.0
MAX_SETTLE = 600.0


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    weight: Any = None
    type: FieldType | None = None
    relative: Any = None
    absolute: Any = None
    seconds: Any = None
    optional: bool | None = None
    must_match: bool | None = None
    key: str | Annotated[list[str], msgspec.Meta(min_length=1)] | None = None
    unordered: bool | None = None


class _ProfileFile(msgspec.Struct, forbid_unknown_fields=True):
    name: str | None = None
    allowed_agents: list[str] | None = None
    default: Any = None
    timezone: str = "UTC"
    max_age: Any = None
    settle: Any = None
    fields: dict[str, Any] = {}
    agents: dict[str, dict[str, Any]] = {}
    source: dict[str, Any] | None = None


class Profile:
    """The weights, tolerances and source for one kind of claim. Make one with `load` or `parse`."""

    def __init__(self, document: TomlDocument) -> None:
        settings = document.convert(_ProfileFile)
        self.document = document
        self.name = settings.name
        self.allowed_agents = None if settings.allowed_agents is None else frozenset(settings.allowed_agents)
        self.timezone = settings.timezone
        self.max_age = durations.positive_setting(document, "max_age", default=MAX_AGE)
        self.settle = durations.setting(document, "settle", default=0.0)
        if self.settle > min(MAX_SETTLE, self.max_age / 2):
            raise document.error(("settle",), f"must be at most half of max_age, and {MAX_SETTLE:g} seconds")
        self.source: SourceSpec | None = None
        if settings.source is not None:
            self.source = read_source_spec(document, "source")
        self.default = MEDIUM if settings.default is None else self._weight(settings.default, ("default",))
        self.rules = self._field_rules(settings.fields)
        self.agent_rules = {
            agent: self._agent_rules(agent, table) for agent, table in settings.agents.items()
        }
        self._trees: dict[tuple[str | None, int], Node] = {}
        if self.timezone != "UTC":
            self._check_timezone()

    @classmethod
    def load(cls, path: files.StrPath) -> "Profile":
        """Read a TOML file."""
        return cls(TomlDocument.load(path))

    @classmethod
    def parse(cls, text: str, name: str = "profile") -> "Profile":
        """Read TOML text. `name` is what messages call it."""
        return cls(TomlDocument(text, name))

    @property
    def text(self) -> str:
        """The TOML that the profile was read from."""
        return self.document.text

    def tree(self, agent: str | None = None) -> Node:
        """The rules in force for an agent."""
        return self._tree(agent, RULES_VERSION)

    def _tree(self, agent: str | None, version: int) -> Node:
        agent = agent if agent in self.agent_rules else None
        if (agent, version) not in self._trees:
            own = [] if agent is None else self.agent_rules[agent]
            self._trees[agent, version] = rules.build(self.rules + own, self.default, version)
        return self._trees[agent, version]

    def _field_rules(self, table: dict[str, Any]) -> list[FieldRule]:
        found: dict[paths.FieldPath, FieldRule] = {}
        for text, value in table.items():
            steps = ("fields", text)
            path = self._path(steps)
            if path in found:
                raise self.document.error(steps, "an earlier rule has the same path")
            if isinstance(value, dict):
                found[path] = self._rule(path, value, steps)
            else:
                found[path] = FieldRule(path=path, weight=self._weight(value, steps))
        return list(found.values())

    def _rule(self, path: paths.FieldPath, table: dict[str, Any], steps: tuple[str, str]) -> FieldRule:
        for word in table.keys() - _Options.__struct_fields__:
            advice = shapes.suggestion(word, _Options.__struct_fields__)
            raise self.document.error(
                (*steps, word),
                f'unknown option; {advice} (A nested field needs quotes: "{steps[1]}.{word}".)',
            )
        options = self.document.convert(_Options, *steps)
        rule = FieldRule(
            path=path,
            weight=None if options.weight is None else self._weight(options.weight, (*steps, "weight")),
            type=options.type,
            relative=self._limit(options.relative, (*steps, "relative")),
            absolute=self._limit(options.absolute, (*steps, "absolute")),
            seconds=self._limit(options.seconds, (*steps, "seconds")),
            optional=options.optional,
            must_match=options.must_match,
            key=(options.key,)
            if isinstance(options.key, str)
            else (options.key and tuple(options.key)) or None,
            unordered=options.unordered,
        )
        if cause := _contradiction(rule):
            raise self.document.error(steps, cause)
        return rule

    def _agent_rules(self, agent: str, table: dict[str, Any]) -> list[FieldRule]:
        binding = {rule.path for rule in self.rules if rule.must_match}
        found = []
        for text, value in table.items():
            steps = ("agents", agent, text)
            if isinstance(value, dict):
                if set(value) != {"weight"}:
                    raise self.document.error(
                        steps, "only a weight may differ by agent; other options belong under [fields]"
                    )
                value = value["weight"]
            rule = FieldRule(path=self._path(steps), weight=self._weight(value, steps))
            if rule.weight == IGNORED and rule.path in binding:
                raise self.document.error(steps, "a must_match field cannot be ignored")
            found.append(rule)
        return found

    def _path(self, steps: tuple[str, ...]) -> paths.FieldPath:
        try:
            path = paths.parse(steps[-1])
        except ValueError as error:
            raise self.document.error(steps, str(error)) from error
        if len(path) > MAX_DEPTH:
            raise self.document.error(steps, TOO_DEEP)
        return path

    def _weight(self, value: object, steps: Steps) -> float:
        if isinstance(value, str):
            if value.strip().lower() in WEIGHT_CLASSES:
                return WEIGHT_CLASSES[value.strip().lower()]
            advice = shapes.suggestion(value, WEIGHT_CLASSES)
            raise self.document.error(steps, f"{value!r:.60} is not a weight class; {advice}")
        if (
            isinstance(value, bool)
            or not isinstance(value, int | Decimal)
            or not Decimal("0.1") <= value <= 1
        ):
            raise self.document.error(
                steps, 'a weight is a class such as "high", or a number from 0.1 to 1.0'
            )
        if exact(float(value)) != value or len(repr(float(value))) > WEIGHT_PLACES + 2:
            raise self.document.error(steps, f"a weight has at most {WEIGHT_PLACES} decimal places")
        return float(value)

    def _limit(self, value: object, steps: Steps) -> Decimal | None:
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, int | Decimal) or value < 0:
            raise self.document.error(steps, "a tolerance is a number, 0 or more, without quotes")
        return Decimal(value)

    def _check_timezone(self) -> None:
        import zoneinfo

        try:
            if self.timezone == "localtime":  # It names a different zone on every machine.
                raise ValueError
            zoneinfo.ZoneInfo(self.timezone)
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
            advice = shapes.suggestion(self.timezone, zoneinfo.available_timezones() - {"localtime"})
            raise self.document.error(("timezone",), f"not an IANA time zone; {advice}") from error


def rules_of(profile: Profile, agent: str | None, version: int) -> Node:
    """As `Profile.tree`, under the version of the scoring rules that some evidence names."""
    return profile._tree(agent, version)


def _contradiction(rule: FieldRule) -> str | None:
    has_distance = rule.relative is not None or rule.absolute is not None
    if rule.relative is not None and rule.absolute is not None:
        return "give relative or absolute, not both"
    if rule.key and rule.unordered:
        return "give key or unordered, not both"
    if rule.must_match and rule.weight == IGNORED:
        return "a must_match field cannot be ignored"
    if has_distance and rule.type not in (None, "float"):
        return f'relative and absolute apply to type "float", not "{rule.type}"'
    if rule.seconds is not None and rule.type not in (None, "timestamp"):
        return f'seconds applies to type "timestamp", not "{rule.type}"'
    return None
