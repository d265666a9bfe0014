from tests.reporting import listening, port
from tests.site import site

__all__ = ["listening", "port", "site"]
