"""A stand-in for the Hugging Face Hub on this machine, with one gated repository."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "1" * 40


@contextmanager
def serving(files, token):
    """Yields the server's address and the list of paths that it has been asked for."""
    requests = []

    def digest(name):
        return hashlib.sha1(files[name]).hexdigest()

    def body_of(path):
        if "/resolve/" in path:
            return files.get(path.split("/resolve/")[1].partition("/")[2])
        if "/tree/" in path:
            tree = [
                {"type": "file", "path": name, "size": len(files[name]), "oid": digest(name)}
                for name in files
            ]
            return json.dumps(tree).encode()
        siblings = [{"rfilename": name} for name in files]
        return json.dumps({"id": "some/model", "sha": COMMIT, "siblings": siblings}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(path := unquote(urlsplit(self.path).path))
            status, body = 200, body_of(path)
            if (sent := self.headers["Authorization"]) != f"Bearer {token}":
                status, body = 401, json.dumps({"error": f"{sent} is not valid"}).encode()
            elif body is None:
                status, body = 404, b""
            self.send_response(status)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
