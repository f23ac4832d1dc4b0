"""A stand-in for W&B's server, on loopback, with just enough answers for a run to start and end."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        if "file_stream" in self.path and not self.server.takes_metrics:
            return self.send_error(503)
        asked, data = request.get("variables") or {}, {"viewer": {"id": "1", "entity": "team", "username": "user"}}
        if len(asked.get("groupName") or "") > 128:
            return self.send_error(400, "128 limit exceeded for GroupName")
        if "upsertBucket" in request.get("query", ""):
            self.server.runs |= {asked.get("displayName")} - {None}
            project = {"id": "1", "name": "farhop", "entity": {"id": "1", "name": "team"}}
            data = {"upsertBucket": {"bucket": {"id": "1", "name": asked.get("name"), "project": project}}}
        if "createRunFiles" in request.get("query", ""):
            data = {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": []}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving_wandb():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.runs, server.takes_metrics = f"http://127.0.0.1:{server.server_port}", set(), True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
