"""Finds the WebDriverAgent that runs on one simulator, or starts the one installed there."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from opposable.transports.ios.simctl import Simctl
from opposable.transports.ios.simulator import Simulator

_RUNNER = r"[\w.-]*WebDriverAgentRunner[\w.-]*"


def running_url(simulator: Simulator) -> str | None:
    """By its process, since /status does not say which simulator answers on a port."""
    jobs = simulator.run("spawn", "launchctl", "list")
    job = re.search(rf"^(\d+)\s.*UIKitApplication:{_RUNNER}", jobs, re.M)
    with suppress(psutil.Error, ValueError):
        if job:
            process = psutil.Process(int(job[1]))  # a simulator's apps are the Mac's own processes
            ports = [c.laddr.port for c in process.net_connections() if c.status == "LISTEN"]
            # Its other port, 9100 by default, streams video.
            return _url(int(process.environ().get("USE_PORT") or min(ports)))
    return None


def installed_runner(simulator: Simulator) -> str | None:
    return next((app.id for app in simulator.apps() if re.fullmatch(_RUNNER, app.id)), None)


@contextmanager
def started_runner(simctl: Simctl, udid: str, bundle: str) -> Iterator[str]:
    """On loopback: by default it takes orders from the whole network, with no password.

    Its video of the screen goes to the whole network whatever USE_IP says (FBWebServer.m). So it is
    given a port that is taken, where it logs the failure and goes on without.
    """
    with socket.socket() as taken:
        taken.bind(("", 0))  # it never listens
        with socket.create_server(("127.0.0.1", 0)) as free:
            port, video = free.getsockname()[1], taken.getsockname()[1]
        settings = {"USE_PORT": port, "MJPEG_SERVER_PORT": video, "USE_IP": "127.0.0.1"}
        env = {f"SIMCTL_CHILD_{name}": str(value) for name, value in settings.items()}
        simctl.run("launch", "--terminate-running-process", udid, bundle, seconds=60, env=env)
        yield _url(port)


def _url(port: int) -> str:
    return f"http://127.0.0.1:{port}"
