"""Reads the XML of `uiautomator dump`, of u2.jar and of Appium's UiAutomator2 driver."""

import re
from functools import lru_cache

from msgspec.structs import replace

from opposable.core.errors import Unreadable
from opposable.core.geometry import Rect, Size
from opposable.core.tree import App, Node, Role, Tree
from opposable.transports.markup import Markup, parse_markup

# By the end of the class name, since libraries add prefixes: AppCompatEditText. First match wins.
_ROLES = (
    (("EditText", "AutoCompleteTextView", "SearchAutoComplete"), Role.FIELD),
    (("Switch", "SwitchCompat", "SwitchMaterial", "ToggleButton"), Role.SWITCH),
    (("CheckBox",), Role.CHECKBOX),
    (("RadioButton",), Role.RADIO),
    (("SeekBar", "RatingBar", "Slider"), Role.SLIDER),
    (("Spinner",), Role.SELECT),
    (("ProgressBar",), Role.PROGRESS),
    (("Button",), Role.BUTTON),
    (("$Tab", ".Tab", "TabView"), Role.TAB),
    (("MenuItem",), Role.ITEM),
    (("RecyclerView", "ListView", "GridView"), Role.LIST),
    (("TableRow",), Role.ROW),
    (("SurfaceView", "TextureView"), Role.CANVAS),
    (("TextView",), Role.TEXT),
    (("ImageView", ".Image"), Role.IMAGE),
)
_KEYBOARD = re.compile(r"inputmethod|keyboard|honeyboard|swiftkey|\.ime\b|\.input\b|iflytek")
_SYSTEM_UI = "com.android.systemui"
_NUMBER = re.compile(r"-?\d{1,10}")
_NOWHERE = Rect(0, 0, 0, 0)


def read_android(source: bytes) -> Tree:
    root = parse_markup(source)
    tops = [root] if "bounds" in root.attrib else _tops(root)
    if not tops:
        raise Unreadable(
            "The UI tree holds no window.",
            "Wake and unlock the phone, let the screen load, and read it again.",
        )
    windows = [(top.get("package", ""), _node(top)) for top in tops]
    size = _size(root, [window for _, window in windows])
    placed = [(package, _window(package, window, size)) for package, window in windows]
    apps = [(name, window) for name, window in placed if window.role is not Role.KEYBOARD]
    front = [name for name, _ in apps if name != _SYSTEM_UI] or [name for name, _ in placed]
    return Tree(
        windows=tuple(window for _, window in placed),
        size=size,
        app=App(id=front[-1]),
        keyboard=len(apps) < len(placed),
    )


def _tops(root: Markup) -> list[Markup]:
    return [top for top in root if "bounds" in top.attrib]


def _size(root: Markup, windows: list[Node]) -> Size:
    return Size(
        max(1, *(window.bounds.right for window in windows)),
        max(1, *(window.bounds.bottom for window in windows)),
    )


def _window(package: str, window: Node, size: Size) -> Node:
    if _KEYBOARD.search(package):
        return replace(window, role=Role.KEYBOARD)
    return window


@lru_cache(maxsize=1024)
def _role(kind: str) -> Role:
    return next((role for ends, role in _ROLES if kind.endswith(ends)), Role.GROUP)


def _bounds(text: str) -> Rect:
    edges = _NUMBER.findall(text)
    return Rect(*map(int, edges)) if len(edges) == 4 else _NOWHERE


def _node(markup: Markup) -> Node:
    get = markup.get
    kind = get("class") or str(markup.tag)
    role, text, hint, value = _role(kind), get("text", ""), get("hint", ""), None
    if get("password") == "true":
        role = Role.PASSWORD
    if role in (Role.FIELD, Role.PASSWORD):
        text, value = "", "" if text == hint else text
        if role is Role.PASSWORD:
            value = "•" * len(value)
    return Node(
        role=role,
        bounds=_bounds(get("bounds", "")),
        text=text,
        description=get("content-desc", ""),
        hint=hint,
        id=get("resource-id", ""),
        kind=kind,
        value=value,
        clickable=get("clickable") == "true",
        long_clickable=get("long-clickable") == "true",
        disabled=get("enabled") == "false",
        focused=get("focused") == "true",
        selected=get("selected") == "true",
        checked=get("checked") == "true" if get("checkable") == "true" else None,
        scrollable=get("scrollable") == "true",
        children=tuple([_node(child) for child in markup]),
    )
