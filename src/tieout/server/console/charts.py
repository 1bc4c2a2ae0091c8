"""Where scores go on the gauge and on an agent's chart."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from tieout.evidence.kinds.verdict import Status
from tieout.scoring.result import NORMAL_UP_TO, WARNING_UP_TO
from tieout.store.reconciliations import Reconciliation

#: Each class's highest score, and how far along the scale it lies. On an even scale the first two would
#: be slivers.
_BANDS = [(float(NORMAL_UP_TO), 0.25), (float(WARNING_UP_TO), 0.5), (1.0, 1.0)]
_MID_CATASTROPHIC = 0.55


class Point(NamedTuple):
    x: float
    """In per cent of the width. Points are in order of time and evenly spaced, so none hides another."""
    row: Reconciliation


class Chart(NamedTuple):
    """Scores under other weights do not compare, so each profile has a chart, and each version a run."""

    profile: str
    runs: list[list[Point]]
    step: float


def along(score: float) -> float:
    """A score's place on the scale, from 0 to 1."""
    low, start = 0.0, 0.0
    for high, end in _BANDS:
        if score <= high:
            return start + (end - start) * (score - low) / (high - low)
        low, start = high, end
    return 1.0


def placed(score: float, status: str) -> float:
    """The score at which to draw a verdict. A wrong field that must match is catastrophic at any score."""
    is_overruled = status == Status.SUSPENSION_PENDING_APPROVAL and score <= float(WARNING_UP_TO)
    return _MID_CATASTROPHIC if is_overruled else score


def draw(rows: Iterable[Reconciliation]) -> list[Chart]:
    scored = sorted((row for row in rows if row.score is not None), key=lambda row: (row.profile, row.entry))
    charts = []
    for profile, group in groupby(scored, lambda row: row.profile):
        its_rows = list(group)
        step = 100 / len(its_rows)
        points = [Point(round(step * (place + 0.5), 2), row) for place, row in enumerate(its_rows)]
        runs = [list(run) for _, run in groupby(points, lambda point: point.row.profile_version)]
        charts.append(Chart(profile, runs, step))
    return charts
