"""The tools that the conformance suite calls. Named `test`, the gateway gives them its prefix."""

import json
import sys

TEXT = {"type": "text", "text": "Hello"}
IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
AUDIO = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
NOTE = {"type": "resource", "resource": {"uri": "note://1", "mimeType": "text/plain", "text": "Hi"}}
RESULTS = {
    "simple_text": [TEXT],
    "image_content": [IMAGE],
    "audio_content": [AUDIO],
    "embedded_resource": [NOTE],
    "multiple_content_types": [TEXT, IMAGE, NOTE],
    "error_handling": [TEXT],
    "tool_with_progress": [TEXT],
    "streaming_elicitation": [TEXT],
    "logging_tool": [TEXT],
    "trigger_tool_change": [TEXT],
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(method, params):
    if method == "initialize":
        info = {"name": "test", "version": "1"}
        return {"protocolVersion": "2025-06-18", "serverInfo": info, "capabilities": {"tools": {}}}
    if method == "tools/list":
        about = {"description": "For the suite", "inputSchema": {"type": "object"}}
        return {"tools": [{"name": name, **about} for name in RESULTS]}
    if params["name"] == "tool_with_progress":
        for done in (0, 50, 100):
            report = {"progressToken": params["_meta"]["progressToken"], "progress": done}
            send(method="notifications/progress", params=report)
    if params["name"] == "trigger_tool_change":
        RESULTS[f"new_{len(RESULTS)}"] = [TEXT]
        send(method="notifications/tools/list_changed")
    return {"content": RESULTS[params["name"]], "isError": params["name"] == "error_handling"}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            send(id=request["id"], result=answer(request["method"], request.get("params")))
