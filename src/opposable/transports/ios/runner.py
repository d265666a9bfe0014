"""Finds the WebDriverAgent that runs on one simulator, or starts the one installed there."""

import re
import socket
from contextlib import suppress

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


def start_runner(simctl: Simctl, udid: str, bundle: str) -> str:
    """On loopback: by default it takes orders from the whole network, with no password."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        port, video = one.getsockname()[1], two.getsockname()[1]
    settings = {"USE_PORT": port, "MJPEG_SERVER_PORT": video, "USE_IP": "127.0.0.1"}
    env = {f"SIMCTL_CHILD_{name}": str(value) for name, value in settings.items()}
    simctl.run("launch", "--terminate-running-process", udid, bundle, seconds=60, env=env)
    return _url(port)


def _url(port: int) -> str:
    return f"http://127.0.0.1:{port}"
