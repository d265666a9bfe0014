import pytest
from hypothesis import given
from hypothesis import strategies as st

from opposable.core.errors import UsageError
from opposable.core.parsing import parse_steps
from opposable.core.steps import Action, Step, Target


def test_what_has_one_meaning_is_forgiven():
    sloppy = '{"action": "Click", "element": "7", "label": "", "at": [], "value": null}'
    assert parse_steps(sloppy) == (Step(Action.TAP, Target(7)),)
    assert parse_steps([{"action": "type", "value": 42}])[0].value == "42"
    assert parse_steps([{"action": "drag", "element": 1, "to": "Bin"}])[0].to == Target(label="Bin")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"action": "fly"}, "no action 'fly'"),
        ({"action": "tap"}, "needs a target"),
        ({"action": "tap", "text": "OK"}, "unknown field `text`"),
        ({"action": "tap", "element": 1, "at": [1, 2]}, "one target"),
        ({"action": "tap", "element": 1, "value": "x"}, "takes no value"),
        ({"action": "launch", "label": "Shop"}, "takes no target"),
        ({"action": "scroll", "value": "sideways"}, "up, down"),
        ({"action": "wait"}, "expect or gone"),
        ({"action": "drag", "element": 1}, "needs `to`"),
        ({"action": "type", "value": "\ud800"}, "Unicode"),
        ({"action": "type", "value": "x" * 100_001}, "100000"),
        ({"action": "wait", "expect": "x", "timeout": float("nan")}, "timeout"),
    ],
)
def test_a_bad_step_is_named_before_any_runs(step, cause):
    with pytest.raises(UsageError, match=r"Nothing was done\. Step 2") as caught:
        parse_steps([{"action": "press", "value": "back"}, step])
    assert cause in str(caught.value)


KEYS = st.sampled_from(["action", "element", "label", "at", "to", "value", "within", "timeout"])
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(list(map(str, Action))),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
)


@given(JSON)
def test_any_json_gives_steps_or_a_cure(written):
    try:
        assert all(isinstance(step, Step) for step in parse_steps(written))
    except UsageError as error:
        assert error.cure
