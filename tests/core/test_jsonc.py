import json
import re

from hypothesis import given
from hypothesis import strategies as st

from opposable.core import jsonc

KEYS = st.sampled_from(["a", "b", "//", '"}'])
TEXTS = st.text(alphabet='a/*"\\,}\n', max_size=5)
OBJECTS = st.recursive(
    st.dictionaries(KEYS, TEXTS | st.lists(st.integers(0, 9), max_size=2), max_size=3),
    lambda inner: st.dictionaries(KEYS, inner | TEXTS, max_size=3),
    max_leaves=4,
)
GAPS = st.sampled_from(["", " ", "\n\t", '// "x", }\n', "/* , { */"])


@st.composite
def documents(draw):
    """A value, and its text with comments and trailing commas wherever they may stand."""

    def write(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        members = [f"{pad(json.dumps(key))}:{pad(write(item))}" for key, item in value.items()]
        trailing = "," if members and draw(st.booleans()) else ""
        return "{" + ",".join(members) + trailing + draw(GAPS) + "}"

    def pad(text):
        return draw(GAPS) + text + draw(GAPS)

    value = draw(OBJECTS)
    return value, pad(write(value))


def comments(text):
    return len(re.findall(r'// "x", }|/\* , { \*/', text))


@given(documents(), KEYS, KEYS)
def test_an_edit_changes_one_member_and_loses_no_comment(document, outer, inner):
    value, text = document
    assert jsonc.load(text) == value
    if not isinstance(section := value.get(outer, {}), dict):
        return
    put = jsonc.put(text, (outer, inner), {"new": [1]})
    assert jsonc.load(put) == value | {outer: section | {inner: {"new": [1]}}}
    removed = jsonc.remove(put, (outer, inner))
    assert jsonc.load(removed) == value | {outer: {k: v for k, v in section.items() if k != inner}}
    if inner not in section:
        assert comments(put) == comments(removed) == comments(text)


@given(OBJECTS, KEYS, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain(value, key, indent):
    text = json.dumps(value, indent=indent)
    assert json.loads(jsonc.put(text, [key], 1)) == value | {key: 1}
    assert json.loads(jsonc.remove(text, [key])) == {k: v for k, v in value.items() if k != key}
