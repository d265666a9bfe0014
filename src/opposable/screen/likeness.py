"""When two different wordings plainly mean the same control."""

import re
from unicodedata import combining, normalize

from rapidfuzz.distance import OSA

from opposable.screen.words import folded

_SYNONYMS = (
    ("sign in", "log in", "log on", "sign on"),
    ("sign out", "log out", "log off"),
    ("sign up", "register", "create account", "create an account"),
    ("back", "go back", "navigate up", "navigate back"),
    ("more", "more options", "more actions", "overflow", "overflow menu"),
    ("menu", "open menu", "main menu", "open navigation drawer", "show navigation drawer"),
    ("settings", "preferences"),
    ("ok", "okay"),
    ("close", "dismiss"),
    ("next", "continue"),
    ("search", "find"),
    ("cart", "basket", "shopping cart", "shopping bag"),
    ("retry", "try again"),
    ("email", "email address"),
    ("phone number", "mobile number", "telephone"),
    ("zip", "zip code", "postcode", "postal code"),
)
_MEANINGS = {word.replace(" ", ""): group for group in _SYNONYMS for word in group}
_NEGATION = re.compile(
    r"\b(?:not?|never|none|without|stop|undo|cancel|cannot|off|dont|nicht|keine?n?|non|pas|não"
    r"|nunca|sin|sem|не|нет|без)\b|n't\b|[不别勿取]|ない|ません|않|안 "
)
# "Delete" must not grow into "Delete account".
_GRAVE = re.compile(
    r"\b(?:delete|remove|erase|clear|reset|discard|wipe|format|uninstall|pay|buy|send|sign out)\b"
)
_NUMBER = re.compile(r"(?:(?<!\w)[-+])?\d+(?:[.,:]\d+)*")
_SPACING = re.compile(r"""[\s\-_.,:;!?*'"()·›→]+""")
_CLAUSE = re.compile(r"[,:;?!.] | [-·|(]| (?=\d)")
_WORD = re.compile(r"[^\W_]+")


def synonymous(wanted: str, text: str) -> bool:
    meaning = _MEANINGS.get(_squashed(wanted))
    return meaning is not None and meaning is _MEANINGS.get(_squashed(text))


def respelled(wanted: str, text: str) -> bool:
    """The same but for spacing, punctuation and accents: "wifi" and "Wi‑Fi"."""
    return bool(_squashed(wanted)) and _squashed(wanted) == _squashed(text) and _agree(wanted, text)


def near(wanted: str, text: str, field: bool) -> bool:
    """A slip of the keys, or the telling part of a longer label. Both come `folded`."""
    if wanted in text:
        rest = text.replace(wanted, " ", 1)
        return not _NEGATION.search(rest) and _telling_part(wanted, text, field)
    return _agree(wanted, text) and _slip(_WORD.findall(wanted), _WORD.findall(text))


def _telling_part(wanted: str, text: str, field: bool) -> bool:
    place = re.search(rf"(?<!\w){re.escape(wanted)}(?![\w+#']|[.,:]\d)", text)
    if place is None or not _WORD.search(wanted):
        return False
    if field:
        return True
    rest = text[place.end() :]
    if place.start() or (_GRAVE.search(wanted) and re.search(r"[^\W\d]", rest)):
        return False
    if _CLAUSE.match(rest) or rest.startswith((" & ", " tab ")):
        return not (_NUMBER.search(wanted) and rest[1:2].isdigit())
    # "Milk" is not "Milk chocolate", nor "Pixel 9" "Pixel 9 Pro".
    return wanted == "search" or (" " in wanted and not _NUMBER.search(wanted))


def _slip(ours: list[str], theirs: list[str]) -> bool:
    """One letter dropped, doubled or swapped. Another letter makes another name: Maria, Mario."""
    if len(ours) != len(theirs):
        return False
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if len(long) < 6 or not long.isalpha() or OSA.distance(short, long) != 1:
        return False
    if len(short) == len(long):
        return sorted(short) == sorted(long)
    return short[0] == long[0] and (short[-1] == long[-1] or long == f"{short}s")


def _agree(wanted: str, text: str) -> bool:
    return _NUMBER.findall(wanted) == _NUMBER.findall(text)


def _squashed(text: str) -> str:
    """Only Latin accents go: elsewhere a mark makes another letter."""
    letters = normalize("NFD", _SPACING.sub("", folded(text)))
    pairs = zip(f" {letters}", letters, strict=False)
    return "".join(one for base, one in pairs if not (combining(one) and base.isascii()))
