import datetime as dt

import pytest

from tieout.values import timestamps


@pytest.mark.parametrize(
    ("moment", "stamp"),
    [
        ("2026-03-01T09:30:00+00:00", "2026-03-01T09:30:00.000000Z"),
        ("2026-03-01T09:30:00.5+01:00", "2026-03-01T08:30:00.500000Z"),
        ("2026-03-01T09:30:00.123+00:00", "2026-03-01T09:30:00.123000Z"),
        ("0099-03-01T09:30:00.000001+00:00", "0099-03-01T09:30:00.000001Z"),
    ],
)
def test_a_stamp_has_a_fixed_width(moment, stamp):
    assert timestamps.stamp(dt.datetime.fromisoformat(moment)) == stamp
