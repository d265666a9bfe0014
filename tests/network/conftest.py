from tests.reporting import listening, port

__all__ = ["listening", "port"]
