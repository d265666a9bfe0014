"""Follows the CLI's stream-json events, keeping only what the result needs."""

import json
from collections.abc import Callable
from typing import Any

from opposable.tools.droid.prompt import cut

MAX_TEXT = 10 << 20
MAX_ERROR = 100_000


class Transcript:
    def __init__(self, announce: Callable[[str], None]) -> None:
        self.session_id = ""
        self.error = ""  # the first: later ones are its consequences
        self.truncated = False
        self._announce = announce
        self._said: list[str] = []
        self._room = MAX_TEXT
        self._line = bytearray()

    @property
    def text(self) -> str:
        return "\n".join(self._said)

    async def feed(self, chunk: bytes) -> None:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end
            self.end_line()
        self._line += rest

    def end_line(self) -> None:
        line, self._line = self._line.strip(), bytearray()
        if not line.startswith(b"{"):
            return
        try:
            event = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return
        self._take(event)

    def _take(self, event: dict[str, Any]) -> None:
        if not self.session_id and isinstance(session := event.get("session_id"), str) and session:
            self.session_id = cut(session, 200)
            self._announce(f"SESSION_ID {self.session_id}")
        match event:
            case {"type": "message", "role": "assistant", "text": str(text)}:
                self._say(text)
            case {"type": "completion", "finalText": str(text)}:
                if not self.text.rstrip().endswith(cut(text, MAX_TEXT).strip()):
                    self._say(text)
            case {"type": "tool_call", "toolName": str(name)}:
                self._announce(f"{cut(name, 100)} {_subject(event.get('parameters'))}".strip())
            case {"type": "error"} if not self.error:
                self.error = cut(f"droid error: {event.get('message', 'unknown')}", MAX_ERROR)

    def _say(self, text: str) -> None:
        if self.truncated or not text.strip():
            return
        self.truncated = len(text.encode(errors="replace")) > self._room
        kept = cut(text, max(0, self._room))
        self._room -= len(kept.encode()) + 1
        self._said.append(kept)
        self._announce(kept)


def _subject(parameters: object) -> str:
    match parameters:
        case {"command": str(it)} | {"file_path": str(it)} | {"pattern": str(it)}:
            return cut(it, 2000)
    return ""
