"""How Rego fails: when it is compiled, and when it runs."""

from tieout.errors import InputError


class RegoError(InputError):
    """What OPA refused, as pairs of `file:line` and cause."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__("\n".join(f"{place}: {cause}" for place, cause in problems))
        self.problems = problems


class EngineError(Exception):
    """The policy gave no answer: it ran too long, contradicted itself or ran out of memory."""
