"""The real Droid CLI and a scripted model. Run this inside a network namespace of its own.

The model plays the turns in $MODEL_SCRIPT, and appends each request to $MODEL_LOG.
"""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8123  # free, since the namespace is new


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open(os.environ["MODEL_LOG"], "a") as log:
            print(json.dumps(request), file=log)
        turns = json.loads(os.environ["MODEL_SCRIPT"])
        played = sum(message["role"] == "assistant" for message in request["messages"])
        turn = turns[min(played, len(turns) - 1)]
        delta, finish = {"role": "assistant", "content": turn.get("say", "")}, "stop"
        if "tool" in turn:
            function = {"name": turn["tool"], "arguments": json.dumps(turn["with"])}
            call = {"index": 0, "id": f"call{played}", "type": "function", "function": function}
            delta["tool_calls"], finish = [call], "tool_calls"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for choice in ({"delta": delta}, {"delta": {}, "finish_reason": finish}):
            chunk = {"id": "1", "model": request["model"], "choices": [{"index": 0, **choice}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    # The CLI sends telemetry whatever it is told.
    assert os.readlink("/proc/self/ns/net") != os.environ["OUTER_NETWORK"], "not sealed off"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[1:]))
