"""The process that touches the desktop. `link.py` is its other end.

It has the client's display in its environment, where the libraries look for it. It can be killed
when an app hangs a call. And it outlives a killed host just long enough to let go of every key.
"""

import contextlib
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from typing import Any, BinaryIO

from opposable.core.errors import Disconnected, OpposableError, OutcomeUnknown
from opposable.transports.desktop.backend import Backend, Halt

Call = tuple[int, str, tuple[Any, ...], bool]  # number, method, arguments, whether halted


class Worker:
    def __init__(self, requests: BinaryIO, replies: BinaryIO) -> None:
        self._requests, self._replies = requests, replies
        self._replying = threading.Lock()
        self._calls: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
        self._halt = Halt()
        self._backend: Backend | None = None

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, self._end)
        threading.Thread(target=self._listen, daemon=True).start()
        while call := self._calls.get():
            self._answer(call)
        if self._backend:
            with contextlib.suppress(Exception):  # the display may be gone
                self._backend.close()
        with self._replying, contextlib.suppress(OSError):
            self._replies.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self._backend:
            self._backend.linger()

    def _end(self, *_: object) -> None:
        self._halt.set()
        self._calls.put(None)

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                call: Call = pickle.load(self._requests)
                _, method, _, halted = call
                if method == "capture":
                    threading.Thread(target=self._answer, args=(call,), daemon=True).start()
                    continue
                (self._halt.set if halted else self._halt.clear)()
                if method != "halt":
                    self._calls.put(call)
        self._end()

    def _answer(self, call: Call) -> None:
        number, method, arguments, _ = call
        result = None
        try:
            if method == "open":
                self._backend = _backend(arguments[0], self._halt)
            else:
                result = getattr(self._backend, method)(*arguments)
        except OpposableError as error:
            result = error
        except Exception as error:
            # A library's message may quote the text being typed, so only the place is told.
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"The desktop failed: {type(error).__name__} in {place.name}."
            kind = OutcomeUnknown if method == "perform" else Disconnected
            result = kind(cause, "Look again.")
        with self._replying, contextlib.suppress(OSError, ValueError):
            self._replies.write(pickle.dumps((number, result)))
            self._replies.flush()


def _backend(name: str, halt: Halt) -> Backend:
    if name == "x11":
        from opposable.transports.desktop.linux.xorg import Xorg

        return Xorg(halt)
    if name == "wayland":
        from opposable.transports.desktop.linux.wayland import Wayland

        return Wayland(halt)
    from opposable.transports.desktop.native.backend import Native

    return Native(halt)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # python-xlib prints its warnings
    try:
        Worker(sys.stdin.buffer, replies).serve()
    finally:
        os._exit(0)  # a library's thread may never end


if __name__ == "__main__":
    main()
