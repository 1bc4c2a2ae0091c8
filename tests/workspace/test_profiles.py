import pytest

import tieout
from support.desk import PROFILE

SOURCE = '\n[source]\nconnection = "books"\nquery = "select 1 as v"\n'


def test_each_change_is_a_version(any_desk):
    changed = f"max_age = 60\n{PROFILE}"
    assert [any_desk.put_profile(text).version for text in (PROFILE, changed, changed, PROFILE)] == [
        1,
        2,
        2,
        3,
    ]
    assert [stored.text for stored in any_desk.workspace.profile_history("account")] == [
        PROFILE,
        changed,
        PROFILE,
    ]
    assert any_desk.workspace.profile("account", 2).text == changed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCE, "needs a name"),
        ('name = "a/b"' + SOURCE, "letters, digits"),
        ('name = "p"', r"needs a \[source\]"),
        (f'name = "p"{SOURCE}lists.rows = "select 1"', r"profile\.toml:5: source\.lists\.rows: .* ORDER BY"),
        (f'name = "p"{SOURCE}path = "/x"', "does not apply to a database"),
    ],
)
def test_a_profile_that_could_not_give_repeatable_verdicts_is_refused(desk, text, message):
    with pytest.raises(tieout.InputError, match=message):
        desk.put_profile(text)
    assert [stored.name for stored in desk.workspace.profiles()] == ["account"]


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ('[fields]\nv = "critical"', "v is critical, but could be wrong"),
        ('[fields]\nv = { weight = "critical", must_match = true }', None),
        ('default = "ignore"\n[fields]\nv = "critical"\nw = "high"', None),
        (
            'default = "ignore"\n[fields]\nv = "critical"\n' + "".join(f"w{n} = 0.95\n" for n in range(20)),
            "outweigh",
        ),
        ('[agents.tradr]\nv = "low"', "did you mean 'trader'?"),
    ],
)
def test_warnings(desk, settings, warning):
    warnings = desk.put_profile(f'name = "p"\n{settings}{SOURCE}').warnings
    assert [warning in found for found in warnings] == ([True] if warning else [])
