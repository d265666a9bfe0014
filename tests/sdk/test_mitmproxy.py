import subprocess

import httpx2
import psutil

from tests import needs
from tests.doors import eventually
from tests.phones import free_port
from tests.reporting import reported


def test_what_passes_the_proxy_is_reported(site, listening, port, tmp_path):
    mitmdump, proxy = needs.tool("mitmproxy/bin/mitmdump", "dashboard"), free_port()
    url = site.route("/login", '{"error": "no 🙁"}', 401, kind="application/json")
    command = [mitmdump, "-q", "-s", needs.ROOT / "sdk/mitmproxy/opposable_addon.py"]
    settings = {"listen_host": "127.0.0.1", "listen_port": proxy, "confdir": tmp_path}
    settings |= {"opposable_port": port, "opposable_device": "practice"}
    command += [f"--set={name}={value}" for name, value in settings.items()]
    with psutil.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            eventually(process.net_connections, 60)
            with httpx2.Client(proxy=f"http://127.0.0.1:{proxy}", trust_env=False) as app:
                assert app.post(url, data={"password": "hunter2"}).json() == {"error": "no 🙁"}
                assert app.get(f"http://127.0.0.1:{free_port()}/closed").status_code == 502
            got = reported(2)
        finally:
            process.terminate()
    login = got["login"]
    assert (login.status, login.source, login.request_body) == (401, "mitmproxy", "password=•••")
    assert login.response_body == '{"error": "no 🙁"}'
    assert got["closed"].error
