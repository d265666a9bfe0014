"""Knows a credential by its name or its form, without having been told it."""

import re
from collections.abc import Callable
from functools import lru_cache

MASK = "•••"

_SENSITIVE = re.compile(
    r"password|(?<![a-z])(pass|pw|pin|sig|sid|otp|cvv|cvc|jwt|dpop|csrf|xsrf|auth)(?![a-z])"
    r"|(passwd|passphrase|passcode|pwd|secrets?|credentials?|cookies?|signature|token"
    r"|authori[sz]ation|authentication|session([-_]?id)?|(api|access|private|secret)[-_]?keys?"
    r"|(access|refresh|id)[-_]?tokens|code[-_]verifier|assertion|saml_?response|app_?check"
    r"|card[-_]?number|(auth|verification|sms|access|recovery|security)[-_]?code)(?![a-z])"
    r"|[-_]key$",
    re.IGNORECASE,
)
_ONLY_IN_URLS = ("code", "key")  # OAuth's and Google's; in JSON they are what one is debugging
_NAME = r"(?<![\w.%\[\]-])(?P<name>[\w.%\[\]-]{1,64}+)"
_QUOTE = r"""\\{0,7}+["']"""
_OPENED = rf"(?P<quote>{_QUOTE})"
# What leads up to a value, and the value itself; None stands for "up to the closing quote".
_PLACES = tuple(
    (re.compile(lead), value and re.compile(value))
    for lead, value in (
        (rf"{_NAME}(?:{_QUOTE})?\s*+[:=]\s*+{_OPENED}", None),
        (
            rf"\b(?:name|key)(?:{_QUOTE})?\s*+[:=]\s*+{_QUOTE}{_NAME}{_QUOTE}[^<>{{}}]{{0,80}}?"
            rf"\b(?:value|content)(?:{_QUOTE})?\s*+[:=]\s*+{_OPENED}",
            None,
        ),
        (rf'{_NAME}"\s*+:\s*+(?P<bare>)', r"-?\d+|\[[^\[\]{}]*+\]|\{[^{}]*+\}"),
        (rf"{_NAME}=(?P<url>)", r"[^&\s\"'<>#\\]+"),
        (r"%(?:3[Ff]|26)(?P<name>[\w.-]{1,64}+)%3[Dd](?P<url>)", r"(?:(?!%26)[^&\s\"'<>#])+"),
        (r"<(?P<name>[\w:.-]{1,64}+)(?: [^<>]{0,200}+)?>(?:<!\[CDATA\[)?", r"(?:(?!\]\]>)[^<])+"),
        (r'name="(?P<name>[^"]{1,64}+)"\r?\n(?:[^\r\n]{1,200}+\r?\n){0,3}\r?\n', r"[^\r\n]+"),
    )
)
_FORMS = re.compile(
    r"(?<=://)[^/\s:@]{0,256}+:[^/\s]{1,256}(?=@)"
    r"|(?<=\bBearer )[\w.~+/=-]{8,}|(?<=\bBasic )(?=[a-zA-Z]*+[\d+/=])[A-Za-z\d+/]{8,}=*"
    r"|(?<![\w-])(?:eyJ[\w-]{8,}+\.[\w-]++\.[\w-]*|sk[-_][\w-]{20,}|gh[pousr]_\w{20,})"
)


@lru_cache(maxsize=4096)
def is_sensitive(name: str) -> bool:
    """Whether a header, parameter, variable or capability of this name holds a credential."""
    return bool(_SENSITIVE.search(re.sub(r"(?<=[a-z])(?=[A-Z])|%5[BD]", "_", name)))


def mask_credentials(text: str) -> str:
    """In URLs, forms, JSON (also inside JSON), scripts, HTML and XML."""
    for lead, value in _PLACES:
        text = _mask_after(lead, value.match if value else None, text)
    return _FORMS.sub(MASK, text)


def _mask_after(
    lead: re.Pattern[str], value: Callable[[str, int], re.Match[str] | None] | None, text: str
) -> str:
    kept, start = [], 0
    for found in lead.finditer(text):
        name = found["name"]
        in_url = found.lastgroup == "url" and name.lower() in _ONLY_IN_URLS
        if found.start() < start or not (in_url or is_sensitive(name)):
            continue
        match = value or re.compile(rf"(?:(?!{re.escape(found['quote'])})\\?.)+", re.S).match
        if secret := match(text, found.end()):
            kept += [text[start : found.end()], f'"{MASK}"' if found.lastgroup == "bare" else MASK]
            start = secret.end()
    return "".join(kept) + text[start:]
