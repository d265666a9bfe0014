"""One spelling for every key, so that each transport needs one table."""

import re

from opposable.core.errors import UsageError
from opposable.transports.primitives import Press

MODIFIERS = ("ctrl", "alt", "shift", "meta")
NAMES = frozenset(
    """back forward reload home recents menu search power lock camera notifications hide_keyboard
    volume_up volume_down mute enter tab space escape backspace delete insert up down left right
    end page_up page_down dpad_center play_pause media_stop media_next media_previous rewind
    fast_forward""".split()  # noqa: SIM905
    + [f"f{number}" for number in range(1, 13)]
    + list(MODIFIERS)
)
_ALIASES = {
    "control": "ctrl",
    "option": "alt",
    "cmd": "meta",
    "command": "meta",
    "win": "meta",
    "super": "meta",
    "return": "enter",
    "esc": "escape",
    "del": "delete",
    "refresh": "reload",
    "appswitch": "recents",
    "pgup": "page_up",
    "pgdn": "page_down",
    "plus": "+",
    "minus": "-",
    **{f"arrow{way}": way for way in ("up", "down", "left", "right")},
    **{name.replace("_", ""): name for name in NAMES},
}
# Android's own key codes pass through, for the keys of televisions and cars.
_KEYCODE = re.compile(r"keycode_\w+")


def parse_chord(text: str, times: int = 1) -> Press:
    *held, key = map(_spell, re.split(r"\+(?=.)", text.strip() or "space", flags=re.S))
    known = len(key) == 1 or key in NAMES or _KEYCODE.fullmatch(key)
    if not known or not set(held) <= set(MODIFIERS):
        raise UsageError(
            f"There is no key {text!r}.",
            "Use one like back, home, enter, tab, escape, backspace, down, ctrl+s or "
            "hide_keyboard. For text, use type.",
        )
    if len(key) == 1 and held:
        key = key.lower()
    return Press(key, tuple(name for name in MODIFIERS if name in held), times)


def _spell(part: str) -> str:
    part = part.strip()
    return (
        part if len(part) == 1 else _ALIASES.get(re.sub(r"[ _-]", "", part.lower()), part.lower())
    )
