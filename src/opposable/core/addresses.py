"""Which addresses mean this computer. A proxy can't reach those, and should not see their calls."""

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
