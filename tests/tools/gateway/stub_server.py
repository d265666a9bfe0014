"""An MCP server on bare JSON-RPC: it starts at once, and misbehaves on request."""

import json
import os
import sys

NAMES = sys.argv[1:] or ["echo", "hang", "crash", "fail", "grow", "pid", "mixed"]
MIXED = [
    {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
    {"type": "resource", "resource": {"uri": "note://1", "text": os.environ.get("API_TOKEN", "")}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    if name == "hang":
        return None
    if name == "crash":
        sys.exit("out of cheese")
    if name == "grow":
        NAMES.append("grown")
        send(method="notifications/tools/list_changed")
    if name == "mixed":
        return {"content": MIXED, "structuredContent": {"all": [MIXED[1]["resource"]["text"]]}}
    text = str(os.getpid()) if name == "pid" else f"{name} {json.dumps(arguments)}"
    failed = name == "fail" and not arguments
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def page(cursor):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = [{"name": name, "inputSchema": schema} for name in NAMES]
    return {"tools": tools[1:]} if cursor else {"tools": tools[:1], "nextCursor": "rest"}


if __name__ == "__main__":
    print("a banner that is not JSON", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        params, result = request.get("params") or {}, None
        if request.get("method") == "initialize":
            result = {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}},
                "serverInfo": {"name": "stub", "version": "1"},
            }
        elif request.get("method") == "tools/list":
            result = page(params.get("cursor"))
        elif request.get("method") == "tools/call":
            result = call(params["name"], params.get("arguments"))
        if result:
            send(id=request["id"], result=result)
