"""Finds a platform by name, and imports it only then."""

from functools import cache
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, entry_points

from opposable.core.errors import UsageError
from opposable.transports.contract import Transport

GROUP = "opposable.transports"


def platform_of(device: str) -> str:
    return device.partition(":")[0].strip().lower()


@cache
def platforms() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


@cache
def transport_class(platform: str) -> type[Transport]:
    if platform not in platforms():  # it may have been installed since the host started
        invalidate_caches()
        platforms.cache_clear()
    if platform not in platforms():
        raise UsageError(
            f"There is no device {platform!r}.",
            f"A name starts with one of {', '.join(sorted(platforms()))}, like android:SERIAL. "
            "query devices lists what is here.",
        )
    loaded: type[Transport] = platforms()[platform].load()
    return loaded
