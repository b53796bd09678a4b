"""Servers on loopback: the real one, and stand-ins for a proxy or a broken one."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import httpx2

from memlens.index.served import protocol
from memlens.index.served.server import IndexServer
from memlens.index.served.snapshots import Snapshots
from tests.support import serving

NONE = "--model", "none"
GATE = *NONE, "--fail-on", "note"
OURS = {protocol.VERSION_HEADER: protocol.VERSION}


@contextmanager
def served(index, rate=500, port=0, **tls):
    server = IndexServer(Snapshots(index), protocol.read_token(), ("127.0.0.1", port), rate, **tls)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()


def client(**headers):
    ours = {"Authorization": f"Bearer {protocol.read_token()}", **OURS}
    return httpx2.Client(headers=ours | headers, trust_env=False, verify=False)


@contextmanager
def standing_in(answer):
    """`answer` takes a request's path, headers and body, and gives a status, headers and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if not (answered := answer(self.path, dict(self.headers), body)):
                return
            status, headers, content = answered
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        yield url


@contextmanager
def proxied(url, watch):
    """`watch` sees each request before the server. If it gives an answer, that is sent instead."""
    with client() as upstream:

        def answer(path, headers, body):
            if instead := watch(path, headers, body):
                return instead
            try:
                real = upstream.post(url + path, content=body)
            except httpx2.TransportError:
                return None
            names = (name for name in (*OURS, "Retry-After") if name in real.headers)
            return real.status_code, {name: real.headers[name] for name in names}, real.content

        with standing_in(answer) as proxy:
            yield proxy
