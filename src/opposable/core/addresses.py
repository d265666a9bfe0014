"""What an address says by its form alone."""

import re

# A proxy can't reach these, and should not be shown their calls.
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_UNNAMED = re.compile(r"(.*\.)?localhost|[\d.]+|\[.*|[^.]*", re.I)  # by any public domain


def web_scheme(host: str, port: str | None) -> str:
    """For an address written without one. `port` has its colon. Test servers rarely have TLS."""
    return "http" if _UNNAMED.fullmatch(host) or port not in (None, ":443") else "https"
