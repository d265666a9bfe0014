"""Every command and its options: Maestro's, from its YamlFluentCommand.kt, and then ours."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

import msgspec
from msgspec import Struct

from opposable.core.selector import Selector
from opposable.core.steps import Action
from opposable.flows import kinds as k
from opposable.flows.source import Item
from opposable.screen.matching import TRAITS


class Link(Enum):
    """Kinds that only the parser can read, since they lead to other commands or files."""

    COMMANDS = auto()
    FLOW = auto()
    SCRIPT = auto()
    FILES = auto()


class Form(Struct, frozen=True):
    options: Mapping[str, k.Kind | Link] = {}
    short: str = ""  # the option that a value straight after the name stands for
    needs: tuple[str, ...] = ()  # each is an option, or several with | of which one will do
    aims: bool = False  # its options hold a selector's fields, which become `target`
    lenient: bool = False  # Maestro passes over options that it doesn't know


def selector(item: Item) -> Any:
    if not isinstance(item.value, dict):
        return k.built({"text": k.text(item)}, _selector)
    refuse_unknown(item.value, SELECTOR | TAP | COMMON, "A selector")
    return selector_of(item.value)


def selector_of(written: dict[str, Item]) -> Any:
    given = {name: one for name, one in written.items() if one.value is not None}
    return k.built({n: SELECTOR[n](one) for n, one in given.items() if n in SELECTOR}, _selector)


def _selector(fields: dict[str, Any]) -> Selector:
    return msgspec.convert(fields, Selector)


def condition(item: Item) -> dict[str, Any]:
    written = k.entries(item, "visible: Sign in")
    written = {"true" if name.lower() == "true" else name: one for name, one in written.items()}
    refuse_unknown(written, _CONDITION, "A condition")
    return {name: _CONDITION[name](one) for name, one in written.items() if one.value is not None}


def refuse_unknown(written: dict[str, Item], known: Mapping[str, object], what: str) -> None:
    for name, item in written.items():
        if name not in known:
            cure = k.suggestion(name, known) or _MISPLACED.get(name)
            raise item.fault(f"{what} has no option {name}.", cure or f"It has {', '.join(known)}.")


def _traits(written: str) -> tuple[str, ...]:
    traits = tuple(written.lower().replace("_", "-").split())
    if not set(traits) <= set(TRAITS):
        raise ValueError(written)
    return traits


def _one(name: str, kind: k.Kind | Link, lenient: bool = False, **more: k.Kind | Link) -> Form:
    """A command with one value, written after its name or as an option."""
    return Form({name: kind, **more}, name, (name,), lenient=lenient)


_MISPLACED = {
    "when": "Put the command in a runFlow, which has when.",
    "timeout": "extendedWaitUntil has a timeout.",
}
COMMON: dict[str, k.Kind] = {"label": k.text, "optional": k.flag}
SELECTOR: dict[str, k.Kind] = {
    **dict.fromkeys(("text", "id", "css"), k.text),
    **dict.fromkeys(("index", "width", "height", "tolerance"), k.whole),
    **dict.fromkeys(("enabled", "selected", "checked", "focused"), k.flag),
    **dict.fromkeys(("below", "above", "leftOf", "rightOf", "childOf", "containsChild"), selector),
    "containsDescendants": k.listed(selector),
    "traits": k.scalar(_traits, f"any of {', '.join(TRAITS)}"),
}
# Maestro takes these wherever it takes a selector.
TAP: dict[str, k.Kind] = {
    **dict.fromkeys(("point", "start", "end"), k.spot),
    **dict.fromkeys(("retryTapIfNoChange", "waitUntilVisible"), k.flag),
    **dict.fromkeys(("delay", "waitToSettleTimeoutMs"), k.seconds),
    "repeat": k.whole,
}
_CONDITION: dict[str, k.Kind] = {
    "platform": k.choice(("android", "ios", "web", "desktop")),
    "visible": selector,
    "notVisible": selector,
    "true": k.text,
    **COMMON,
}
KEYS = {
    **{name: name.lower() for name in ("Enter", "Backspace", "Back", "Home", "Lock")},
    **{name: name.lower() for name in ("Escape", "Power", "Tab")},
    **{f"Volume {way}": f"volume_{way.lower()}" for way in ("Up", "Down")},
    **{f"Remote Dpad {way}": way.lower() for way in ("Up", "Down", "Left", "Right")},
    "Remote Dpad Center": "dpad_center",
    "Remote Media Play Pause": "play_pause",
    **{f"Remote Media {name}": f"media_{name.lower()}" for name in ("Stop", "Next", "Previous")},
    "Remote Media Rewind": "rewind",
    "Remote Media Fast Forward": "fast_forward",
    "Remote System Navigation Up": "keycode_system_navigation_up",
    "Remote System Navigation Down": "keycode_system_navigation_down",
    "Remote Button A": "keycode_button_a",
    "Remote Button B": "keycode_button_b",
    "Remote Menu": "menu",
    "TV Input": "keycode_tv_input",
    **{f"TV Input HDMI {port}": f"keycode_tv_input_hdmi_{port}" for port in (1, 2, 3)},
}
ORIENTATIONS = {
    "PORTRAIT": "portrait",
    "LANDSCAPE_LEFT": "landscape",
    "LANDSCAPE_RIGHT": "landscape_right",
    "UPSIDE_DOWN": "upside_down",
}
RANDOM = ("Email", "PersonName", "CityName", "CountryName", "ColorName")
# What `action: NAME` may stand for.
PLAIN = ("back", "hideKeyboard", "scroll", "clearKeychain", "pasteText")
CLOUD = ("assertNoDefectsWithAI", "assertWithAI", "extractTextWithAI")
_UNTAPPED = ("repeat", "delay", "retryTapIfNoChange")
# Options that are read and then not used, each with why. An empty name stands for any command.
IDLE = {
    ("", "waitToSettleTimeoutMs"): "every step waits until the screen is still",
    ("", "waitUntilVisible"): "a covered element is always awaited",
    ("scrollUntilVisible", "speed"): "each scroll waits until the screen is still",
    **{("openLink", name): "the device chooses the app" for name in ("browser", "autoVerify")},
    **{("longPressOn", name): "it presses once" for name in _UNTAPPED[:2]},
    ("doubleTapOn", "repeat"): "it taps twice",
    **{
        (command, name): "it does not tap"
        for command in ("assertVisible", "assertNotVisible", "copyTextFrom")
        for name in _UNTAPPED
    },
}

_AIMED = Form({**SELECTOR, **TAP, "timeout": k.seconds}, "text", aims=True)
_APP = Form({"appId": k.text}, "appId")
_SWITCH = _one("value", k.choice({"enabled": True, "disabled": False}), lenient=True)
_ENV = k.mapped(k.text)
_REQUEST = Form(
    dict.fromkeys(("url", "method", "status", "body", "response"), k.text) | {"timeout": k.seconds},
    "url",
    ("url|method|status|body|response",),
)

FORMS: dict[str, Form] = {
    **dict.fromkeys(("tapOn", "doubleTapOn", "longPressOn", "copyTextFrom"), _AIMED),
    **dict.fromkeys(("assertVisible", "assertNotVisible"), _AIMED),
    **dict.fromkeys((*PLAIN, "stopRecording", "toggleAirplaneMode", "toggleDarkMode"), Form()),
    **dict.fromkeys(("assertDarkMode", "assertLightMode", "assertNoDefectsWithAI"), Form()),
    **dict.fromkeys((f"inputRandom{what}" for what in RANDOM), Form()),
    **dict.fromkeys(("inputRandomText", "inputRandomNumber"), Form({"length": k.whole}, "length")),
    **dict.fromkeys(("stopApp", "killApp", "clearState"), _APP),
    **dict.fromkeys(("setAirplaneMode", "setDarkMode"), _SWITCH),
    "action": _one("name", k.choice(PLAIN)),
    "addMedia": _one("files", Link.FILES),
    "assertScreenshot": _one("path", k.text, thresholdPercentage=k.number, cropOn=selector),
    "assertTrue": _one("condition", k.text, lenient=True),
    "assertWithAI": _one("assertion", k.text),
    "eraseText": Form({"charactersToErase": k.whole}, "charactersToErase"),
    "evalScript": _one("script", k.text, lenient=True),
    "extendedWaitUntil": Form(
        {"visible": selector, "notVisible": selector, "timeout": k.seconds},
        needs=("visible|notVisible",),
    ),
    "extractTextWithAI": _one("query", k.text, outputVariable=k.text),
    "inputText": _one("text", k.text, lenient=True),
    "launchApp": Form(
        {
            **dict.fromkeys(("appId", "url"), k.text),
            **dict.fromkeys(("clearState", "clearKeychain", "stopApp"), k.flag),
            "permissions": _ENV,
            "arguments": k.mapped(k.argument),
        },
        "appId",
    ),
    "openBrowser": _one("link", k.text),
    "openLink": _one("link", k.text, browser=k.flag, autoVerify=k.flag),
    "pressKey": _one("key", k.choice(KEYS)),
    "repeat": Form(
        {"times": k.whole, "while": condition, "commands": Link.COMMANDS}, needs=("commands",)
    ),
    "retry": Form(
        {"maxRetries": k.whole, "file": Link.FLOW, "commands": Link.COMMANDS, "env": _ENV},
        needs=("file|commands",),
    ),
    "runFlow": Form(
        {"file": Link.FLOW, "commands": Link.COMMANDS, "when": condition, "env": _ENV},
        "file",
        ("file|commands",),
    ),
    "runScript": _one("file", Link.SCRIPT, env=_ENV, when=condition),
    "scrollUntilVisible": Form(
        {
            "element": selector,
            "direction": k.direction,
            **dict.fromkeys(("timeout", "waitToSettleTimeoutMs"), k.seconds),
            **dict.fromkeys(("speed", "visibilityPercentage"), k.whole),
            "centerElement": k.flag,
        },
        needs=("element",),
    ),
    "setClipboard": _one("text", k.text),
    "setLocation": Form(
        {"latitude": k.number, "longitude": k.number}, needs=("latitude", "longitude")
    ),
    "setOrientation": _one("orientation", k.choice(ORIENTATIONS), lenient=True),
    "setPermissions": Form(
        {"appId": k.text, "url": k.text, "permissions": _ENV}, needs=("permissions",)
    ),
    "startRecording": _one("path", k.text),
    "swipe": Form(
        {
            "direction": k.direction,
            "from": selector,
            **dict.fromkeys(("start", "end"), k.spot),
            **dict.fromkeys(("duration", "waitToSettleTimeoutMs"), k.seconds),
        },
        needs=("direction|start", "direction|end"),
        lenient=True,
    ),
    "takeScreenshot": _one("path", k.text, cropOn=selector),
    "travel": Form({"points": k.listed(k.place), "speed": k.number}, needs=("points",)),
    "waitForAnimationToEnd": Form({"timeout": k.seconds}),
    # Ours.
    "goal": _one("text", k.text),
    "assertRequest": _REQUEST,
    "assertNoRequest": _REQUEST,
    "do": Form(
        {
            "action": k.choice({a.value: a for a in Action if a not in ("flow", "note", "wait")}),
            "element": selector,
            "to": selector,
            "point": k.spot,
            "value": k.text,
        },
        needs=("action",),
    ),
}
