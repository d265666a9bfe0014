"""MCP's own conformance suite, against `opposable mcp --gateway --http`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests import needs
from tests.doors import configure
from tests.tools.gateway.servers import TOKEN, over_http

HERE = Path(__file__).parent
_CALLS = "simple-text image audio embedded-resource mixed-content error with-progress"
_ALWAYS = ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection"]
_ALWAYS += [f"tools-call-{kind}" for kind in _CALLS.split()]
# The rest are about prompts, resources, logging, sampling and the like, which we don't declare.
SCENARIOS = {
    "2025-11-25": [*_ALWAYS, "server-initialize", "server-session-lifecycle", "ping"],
    "2026-07-28": [*_ALWAYS, "server-stateless", "http-header-validation", "caching"],
}
NOT_OURS = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    # These two need a tool that asks the client for sampling.
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


def test_the_scenarios_that_apply_pass(home, tmp_path):
    node = needs.tool("node24/bin/node", "conformance")
    suite = needs.tool("conformance/node_modules/.bin/conformance", "conformance")
    tools = {"command": sys.executable, "args": ["-S", str(HERE / "conformance_tools.py")]}
    configure(home, mcpServers={"test": tools})
    with over_http("--gateway") as url:
        for revision in SCENARIOS:
            words = [node, "--require", HERE / "with_token.cjs", suite, "server"]
            words += ["--url", f"{url}/mcp?token={TOKEN}", "--requirements", revision]
            words += ["--output-dir", tmp_path / revision]
            subprocess.run(
                words, env=os.environ | {"TOKEN": TOKEN}, capture_output=True, timeout=300
            )
    for revision, scenarios in SCENARIOS.items():
        for scenario in scenarios:
            [report] = (tmp_path / revision).glob(f"server-{scenario}-2*/checks.json")
            checks = [one for one in json.loads(report.read_text()) if one["id"] not in NOT_OURS]
            assert any(one["status"] == "SUCCESS" for one in checks), scenario
            assert not [one for one in checks if one["status"] in ("FAILURE", "WARNING")]
