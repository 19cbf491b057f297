"""A real relay as a process, and a link in front of it that can be slow, drop, or lie."""

import contextlib
import http.client
import http.server
import re
import subprocess
import threading
import time
from pathlib import Path

from support import COMMAND

import blindpress as bp


class Relay:
    """``blindpress serve`` on a free port of the loopback interface, with its files below `folder`."""

    def __init__(self, folder, *flags, store=None, command=COMMAND):
        self.folder, self.store, self.log = Path(folder), store or Path(folder, "store"), Path(folder, "log")
        words = ["serve", "--store", self.store, "--tokens", self.folder / "tokens", "--port", 0, *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*command, *map(str, words)], stdout=log, stderr=log)
        while not (found := re.search(r"listening on (\S+:(\d+))\n", self.log.read_text())):
            assert self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        self.url, self.port = found[1], int(found[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def token_file(self, right="write"):
        return self.folder / "tokens" / f"{right}.token"

    def client(self, right="write", url=None, **options):
        options = {"journals": self.folder / "pulls", "patience_s": 1} | options
        return bp.Client(url or self.url, self.token_file(right).read_text(), **options)

    def request(self, method, path, body=None, right="write", **headers):
        """Send a path exactly as it is spelled. Return the status, the body and the headers."""
        if right:
            headers["Authorization"] = f"Bearer {self.token_file(right).read_text().strip()}"
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
            response = connection.getresponse()
            return response.status, response.read(), response.headers


@contextlib.contextmanager
def meddler(relay, meddle):
    """Give the URL of a proxy that passes each answer through ``meddle(path, question, answer)``.

    The length that is announced stays the true one, so a shorter answer is a dropped link.
    """

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def forward(self):
            question = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer, headers = relay.request(self.command, self.path, question, None, **self.headers)
            changed = meddle(self.path, question, answer)
            self.send_response_only(status)
            self.send_header("ETag", headers.get("ETag", '""'))
            self.send_header("Content-Length", max(len(answer), len(changed)))
            self.end_headers()
            self.wfile.write(changed)
            self.close_connection = len(changed) < len(answer)

        do_GET = do_PUT = do_POST = forward

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
