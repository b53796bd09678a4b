"""A registry on loopback, which notes what it is asked."""

import json
from http.server import BaseHTTPRequestHandler

from tests.copies.samples import KILN, tarball
from tests.support import memlens

ARCHIVE = tarball({"package/kiln.js": KILN})


class Registry:
    """`files` has each path's content. `answers` has statuses and headers to give first."""

    def __init__(self):
        self.url, self.files, self.answers = "", {}, {}
        self.asked, self.logins = [], []
        self.required_login = None

    def handler(self):
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = registry.answer(self.path, self.headers["authorization"])
                self.send_response(status)
                for name, value in ({"content-length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        return Handler

    def answer(self, path, login):
        self.asked.append(path)
        self.logins.append(login)
        if self.required_login not in (None, login):
            return 401, {}, b""
        if self.answers.get(path):
            return *self.answers[path].pop(0), b""
        if path not in self.files:
            return 404, {}, b""
        body = self.files[path]
        return 200, {"content-type": "text/html"}, body.encode() if isinstance(body, str) else body

    def python_package(self, name, files):
        """Serve files under an index's page. A name may end in the hash that the page gives."""
        self.files[f"/{name}/"] = "".join(f'<a href="/files/{file}">a</a>' for file in files)
        self.files |= {f"/files/{file.partition('#')[0]}": body for file, body in files.items()}


def indexed_locations():
    sources = json.loads(memlens("index", "list", "--format", "json").stdout)["sources"]
    return sorted(source["location"] for source in sources)
