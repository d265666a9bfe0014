"""Keeps secrets out of everything that is answered or stored."""

import html
import json
import re
import threading
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import msgspec

from opposable.core.context import Context
from opposable.core.credentials import MASK, is_sensitive, mask_credentials
from opposable.core.records import Request
from opposable.core.selector import literal

MAX_BODY = 64 * 1024
# Shorter ones would blank ordinary text, and betray themselves by the gaps that they left.
MIN_SECRET = 4
_WORD = re.compile(r'[^\s"]+')
_UNPRINTED = re.compile(r'[\s"\x00-\x1f]')

T = TypeVar("T")


class Masker:
    """Hides the secrets that it has been told of, however they are encoded.

    It forgets none. They are looked up by their first characters, so the work on a text depends
    on its length, and not on how many there are.
    """

    def __init__(self) -> None:
        self._learning = threading.Lock()
        self._ranks: dict[str, int] = {}
        self._shown: dict[str, str] = {}
        self._lengths: dict[str, list[int]] = {}  # of the forms that begin so, longest first
        self._letters: list[set[str]] = [set() for _ in range(MIN_SECRET)]  # at each place
        self._pattern: re.Pattern[str] | None = None  # finds where a form could begin

    @classmethod
    def of(cls, context: Context) -> "Masker":
        """One that knows the config's secrets and the models' keys."""
        masker = cls()
        masker.learn_from(context)
        return masker

    def learn(self, secret: str, shown_as: str = MASK) -> bool:
        """Whether it was news."""
        if len(secret) < MIN_SECRET or secret in self._shown:
            return False
        forms = (
            secret,
            quote(secret, safe=""),
            quote_plus(secret),
            secret.replace(" ", "+"),
            html.escape(secret),
            *(json.dumps(secret, ensure_ascii=plain)[1:-1] for plain in (True, False)),
        )
        with self._learning:
            self._ranks.setdefault(secret, len(self._ranks) + 1)
            for form in {*forms, literal(secret)}:
                self._shown.setdefault(form, shown_as)
                start = form[:MIN_SECRET]
                lengths = {len(form), *self._lengths.get(start, ())}
                self._lengths[start] = sorted(lengths, reverse=True)
                for letters, letter in zip(self._letters, start, strict=True):
                    letters.add(letter)
            first, *rest = (f"[{re.escape(''.join(sorted(some)))}]" for some in self._letters)
            self._pattern = re.compile(f"{first}(?={''.join(rest)})")
        return True

    def rank(self, secret: str) -> int:
        """Tells known secrets apart, by the order in which they were learnt. 0 for any other."""
        return self._ranks.get(secret, 0)

    def learn_from(self, context: Context) -> None:
        for name, secret in context.secrets().items():
            self.learn(secret, f"${{{name}}}")
        for key in context.model_keys():
            self.learn(key)

    def __bool__(self) -> bool:
        return self._pattern is not None

    def text(self, text: str) -> str:
        text = self._plain(text)
        return _WORD.sub(self._decoded, text) if self._pattern and "%" in text else text

    def _decoded(self, word: re.Match[str]) -> str:
        """Each encoder leaves other characters as they are, and an address may hold another."""
        shown = text = word[0]
        for _ in range(2 if "%" in text else 0):
            for form in dict.fromkeys((unquote(text), unquote_plus(text))):
                if (hidden := self._plain(form)) != form:
                    shown = text = hidden
                    break
            else:
                text = unquote(text)
        return shown if shown == word[0] else _UNPRINTED.sub(lambda space: quote(space[0]), shown)

    def _plain(self, text: str) -> str:
        kept, done = [], 0
        for found in self._pattern.finditer(text) if self._pattern else ():
            at = found.start()
            for length in self._lengths.get(text[at : at + MIN_SECRET], ()):
                form = text[at : at + length]
                # One that begins inside another and ends after it is hidden too.
                if form in self._shown and at + len(form) > done:
                    kept += [text[done:at], self._shown[form]]
                    done = at + len(form)
                    break
        return "".join(kept) + text[done:]

    def within(self, value: T) -> T:
        """A record with every string in it masked. Enum members are left alone."""
        return self._within(value) if self._pattern else value

    def _within(self, value: Any) -> Any:
        if type(value) is str:
            return self.text(value)
        if type(value) in (tuple, list):
            return type(value)(map(self._within, value))
        if type(value) is dict:
            return {key: self._within(item) for key, item in value.items()}
        if isinstance(value, msgspec.Struct):
            fields = {name: self._within(getattr(value, name)) for name in value.__struct_fields__}
            return msgspec.structs.replace(value, **fields)
        return value

    def request(self, request: Request) -> Request:
        """Fit to store: credentials masked by name and by value, and bodies capped."""

        def body(text: str) -> str:
            return mask_credentials(self.text(text[: 2 * MAX_BODY]))[:MAX_BODY]

        def headers(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
            return tuple((k, MASK if is_sensitive(k) else body(v)) for k, v in pairs)

        return msgspec.structs.replace(
            request,
            url=body(request.url),
            error=body(request.error),
            request_headers=headers(request.request_headers),
            response_headers=headers(request.response_headers),
            request_body=body(request.request_body),
            response_body=body(request.response_body),
        )
