"""Reports what passes through mitmproxy to Opposable: `mitmdump -s opposable_addon.py`."""

import json
import logging
import re
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException
from queue import Full, Queue
from time import time
from urllib.parse import quote

from mitmproxy import addonmanager, ctx, http

MAX_BODY = 128 * 1024
TEXT = re.compile(r"^text/|json|xml|urlencoded|graphql", re.I)


class Opposable:
    def __init__(self) -> None:
        self._queue: Queue[dict[str, object]] = Queue(200)

    def load(self, loader: addonmanager.Loader) -> None:
        loader.add_option("opposable_port", int, 8947, "The port that Opposable listens on.")
        loader.add_option("opposable_device", str, "", "Whose requests these are: ios, say.")
        threading.Thread(target=self._report, daemon=True).start()

    def request(self, flow: http.HTTPFlow) -> None:
        self._add(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        answer = {"_error": flow.error and flow.error.msg}
        if flow.response:
            content = {"text": _text(flow.response), "size": len(flow.response.raw_content or "")}
            answer |= {
                "status": flow.response.status_code,
                "headers": _headers(flow.response),
                "content": content,
            }
        self._add(flow, response=answer, time=(time() - flow.request.timestamp_start) * 1000)

    error = response

    def _add(self, flow: http.HTTPFlow, **ending: object) -> None:
        sent = flow.request
        request = {
            "method": sent.method,
            "url": sent.pretty_url,
            "headers": _headers(sent),
            "postData": {"text": _text(sent)},
        }
        started = datetime.fromtimestamp(sent.timestamp_start, UTC).isoformat()
        entry = {"_id": flow.id, "startedDateTime": started, "request": request, **ending}
        with suppress(Full):
            self._queue.put_nowait(entry)

    def _report(self) -> None:
        said = ""
        while entry := self._queue.get():
            log = {"creator": {"name": "mitmproxy"}, "entries": [entry]}
            body = json.dumps({"log": log}, ensure_ascii=False).encode(errors="replace")
            path = f"/opposable/har?device={quote(ctx.options.opposable_device)}"
            link = HTTPConnection("127.0.0.1", ctx.options.opposable_port, timeout=2)
            with closing(link), suppress(OSError, HTTPException):
                link.request("POST", path, body)
                refusal = link.getresponse().read().decode()
                if refusal not in ("", said):
                    logging.warning("Opposable: %s", said := refusal)


def _headers(message: http.Message) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in message.headers.items(multi=True)]


def _text(message: http.Message) -> str:
    readable = TEXT.search(message.headers.get("content-type", ""))
    return (message.get_text(strict=False) or "")[:MAX_BODY] if readable else ""


addons = [Opposable()]
