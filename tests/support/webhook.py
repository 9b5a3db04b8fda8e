"""A webhook receiver on loopback that verifies each signature with standardwebhooks."""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + b64encode(bytes(range(32))).decode()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        Webhook(SECRET).verify(body, dict(self.headers))
        failing = self.server.failures > 0
        self.server.failures -= failing
        if not failing:
            self.server.received.append(json.loads(body))
        self.send_response(503 if failing else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def run_webhook_receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received = []
        server.failures = 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
