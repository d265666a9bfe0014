"""Runs a child program within limits of time and output, and leaves none of it behind."""

import contextlib
import enum
import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path

import anyio
import psutil
from anyio.abc import ByteReceiveStream, Process
from msgspec import Struct

from opposable.core.context import CHILD_MARK, Context
from opposable.core.errors import UsageError
from opposable.core.program import module_command
from opposable.safety.stop import is_stopped

POLL_SECS = 0.03
GRACE_SECS = 0.5  # to tidy up after being asked to end, and for the last output to arrive
# Is told a process group, and ends it if its input then closes with nothing more said, as it does
# when we are killed. If that is before it was told, it runs its arguments, which seek the child.
_WATCHDOG = (
    'read -r group || exec "$@"; '
    'read -r _ || { kill -TERM "-$group"; sleep 1; kill -KILL "-$group"; }'
)


class Ending(enum.Enum):
    EXITED = enum.auto()
    TIMED_OUT = enum.auto()
    STOPPED = enum.auto()  # by `opposable stop`
    CANCELLED = enum.auto()  # by `Child.cancel`
    FLOODED = enum.auto()


class Output:
    """One stream: the first `keep` bytes, and a count of all of them."""

    def __init__(self, keep: int, listener: Callable[[bytes], Awaitable[None]] | None = None):
        self.kept = bytearray()
        self.total = 0
        self._keep = keep
        self._listener = listener

    @property
    def text(self) -> str:
        return self.kept.decode(errors="replace")

    @property
    def cut(self) -> bool:
        return self.total > len(self.kept)

    async def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self.kept += chunk[: self._keep - len(self.kept)]
        if self._listener:
            await self._listener(chunk)


class Limits(Struct, frozen=True):
    seconds: float
    flood: int = 50 << 20  # bytes on either stream, past which the child is ended


class Child:
    """`await child.run()` once; its output so far stays readable however that ends.

    With no `stderr`, both streams go to `stdout`, in the order written. A child that is ended, or
    whose task is cancelled, takes all its descendants with it. One that exits by itself takes its
    process group, and leaves only daemons that detached on purpose, such as adb's server.
    """

    def __init__(
        self,
        command: Sequence[str],
        context: Context,
        limits: Limits,
        stdout: Output,
        stderr: Output | None = None,
        cwd: Path | None = None,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
    ) -> None:
        self.code: int | None = None
        self._command = command
        self._context = context
        self._limits = limits
        self._stdout = stdout
        self._stderr = stderr
        self._cwd = cwd or context.cwd
        self._stdin = stdin
        # Every descendant inherits this variable, so it marks even one that has left the family.
        self._mark = CHILD_MARK + os.urandom(8).hex().upper()
        self._env = {**context.child_env(), **env, self._mark: "1"}
        self._cut_short: Ending | None = None

    def cancel(self) -> None:
        self._cut_short = self._cut_short or Ending.CANCELLED

    async def run(self) -> Ending:
        if is_stopped(self._context.home):
            return Ending.STOPPED
        ending = Ending.CANCELLED
        with _watchdog(self._mark) as watch:
            process = await self._start()
            watch(process.pid)
            async with _closing(process), anyio.create_task_group() as streams:
                streams.start_soon(self._feed, process)
                streams.start_soon(self._drain, process.stdout, self._stdout)
                streams.start_soon(self._drain, process.stderr, self._stderr)
                try:
                    ending = await self._watch(process)
                finally:
                    with anyio.CancelScope(shield=True):
                        await self._end(process, whole_family=ending is not Ending.EXITED)
                # A daemon may hold the pipes open for good.
                streams.cancel_scope.deadline = anyio.current_time() + 4 * GRACE_SECS
        self.code = process.returncode
        return self._cut_short or ending

    async def _start(self) -> Process:
        try:
            return await anyio.open_process(
                self._command,
                stdin=subprocess.PIPE if self._stdin else subprocess.DEVNULL,
                stderr=subprocess.PIPE if self._stderr else subprocess.STDOUT,
                cwd=self._cwd,
                env=self._env,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise UsageError(
                f"Can't start {self._command[0]} in {self._cwd}: {reason}.",
                "Check the program, its arguments and the folder.",
            ) from None

    async def _feed(self, process: Process) -> None:
        if process.stdin:
            with contextlib.suppress(anyio.BrokenResourceError, OSError):
                async with process.stdin:
                    await process.stdin.send(self._stdin)

    async def _drain(self, stream: ByteReceiveStream | None, output: Output | None) -> None:
        if stream and output:
            async for chunk in stream:
                await output.add(chunk)
                if output.total > self._limits.flood:
                    self._cut_short = self._cut_short or Ending.FLOODED
                    return

    async def _watch(self, process: Process) -> Ending:
        deadline = anyio.current_time() + self._limits.seconds
        home = self._context.home
        while not self._cut_short:
            if await _exits(process, POLL_SECS):
                return self._cut_short or Ending.EXITED
            if is_stopped(home):
                return Ending.STOPPED
            if anyio.current_time() > deadline:
                return Ending.TIMED_OUT
        return self._cut_short

    async def _end(self, process: Process, whole_family: bool) -> None:
        family = _family(process.pid, self._mark) if whole_family else set()
        try:
            for member in family:
                _signal(member.terminate)
            await _exits(process, GRACE_SECS)
        finally:
            if sys.platform != "win32":
                _signal(lambda: os.killpg(process.pid, signal.SIGKILL))
            # Again, for those born meanwhile.
            for member in (family | _family(process.pid, self._mark)) if whole_family else ():
                _signal(member.kill)
        await _exits(process, GRACE_SECS)


async def _exits(process: Process, seconds: float) -> bool:
    with anyio.move_on_after(seconds):
        await process.wait()
    return process.returncode is not None


@contextlib.asynccontextmanager
async def _closing(process: Process) -> AsyncIterator[None]:
    try:
        yield
    finally:
        # Closing waits for the exit, which may never come if the child has become another user's.
        if process.returncode is not None:
            await process.aclose()


def _family(pid: int, mark: str) -> set[psutil.Process]:
    family = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            ours = process.pid == pid and process.ppid() == os.getpid()
            if process not in family and (ours or mark in process.environ()):
                family |= {process, *process.children(recursive=True)}
    return family


def _signal(send: Callable[[], None]) -> None:
    with contextlib.suppress(psutil.Error, OSError):  # it has gone already
        send()


@contextlib.contextmanager
def _watchdog(mark: str) -> Iterator[Callable[[int], object]]:
    """It runs before the child does, and is then told the child's process group."""
    if sys.platform == "win32":
        yield lambda group: None
        return
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, "watchdog", *module_command(__name__, mark)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as watchdog:
        assert watchdog.stdin
        orders = watchdog.stdin.fileno()
        try:
            yield lambda group: os.write(orders, b"%d\n" % group)
        finally:
            watchdog.communicate(b"\n\n")


if __name__ == "__main__":
    for orphan in _family(os.getpid(), sys.argv[1]):
        _signal(orphan.kill)
