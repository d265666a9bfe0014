"""What trying one thing showed."""

from collections.abc import Callable
from enum import StrEnum

from msgspec import Struct

from opposable.core.errors import OpposableError


class Verdict(StrEnum):
    OK = "ok"
    FAILED = "failed"
    SKIPPED = "skipped"  # not set up here, or not ours to try unasked


class Finding(Struct, frozen=True):
    name: str
    verdict: Verdict
    detail: str
    cure: str = ""
    slow_phone: str = ""  # the serial of a phone that could be allowed the fast path


def attempt(name: str, trial: Callable[[], Finding | str]) -> Finding:
    """A trial that returns only words has passed."""
    try:
        result = trial()
    except OpposableError as error:
        return Finding(name, Verdict.FAILED, error.cause, error.cure)
    except OSError as error:
        return Finding(name, Verdict.FAILED, str(error), "Check permissions and the free space.")
    except ImportError as error:  # a wheel's system library is missing
        return Finding(name, Verdict.FAILED, str(error), "docs/troubleshooting.md has the cure.")
    return Finding(name, Verdict.OK, result) if isinstance(result, str) else result
