"""What the server refuses, and what a client makes of a server that fails it."""

import datetime
import ipaddress
import os
import socket
import subprocess
import sys
import threading
import zlib

import msgspec
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memlens.index.served import admission, connection, protocol
from memlens.index.served.client import ServedIndex
from tests.served.servers import GATE, OURS, client, proxied, served, standing_in
from tests.support import memlens, refusal

pack = msgspec.msgpack.encode


def gate(url, **environment):
    return refusal("audit", *GATE, "--index", url, **environment)


def test_the_server_does_not_start_amiss(index, url, tmp_path):
    serve = "index", "serve", "--index", index, "--port"
    assert "is not set" in refusal(*serve, 0, MEMLENS_INDEX_TOKEN="")
    assert "too short" in refusal(*serve, 0, MEMLENS_INDEX_TOKEN="abc")
    assert "Cannot listen" in refusal(*serve, url.rpartition(":")[2])
    assert "certificate" in refusal(*serve, 0, "--certificate", index / "identity")
    assert "has no index" in refusal("index", "serve", "--index", tmp_path, "--port", 0)


def test_every_request_needs_the_token(url, project, token):
    message = gate(url, MEMLENS_INDEX_TOKEN=token[:-1])
    assert "refused the token" in message and token[:-1] not in message
    assert "MEMLENS_INDEX_TOKEN is not set" in gate(url, MEMLENS_INDEX_TOKEN="")
    assert "ASCII" in gate(url, MEMLENS_INDEX_TOKEN="one\ntwo")
    for header in ("", token, f"Basic {token}", f"Bearer {token}x"):
        with client(Authorization=header) as http:
            statuses = {http.post(url + path).status_code for path in ("/", "/sources", "/text")}
        assert statuses == {401}


def test_a_large_request_is_refused_unread(url, token):
    host, port = url.removeprefix("http://").split(":")
    head = f"POST /lookup HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
    with socket.create_connection((host, int(port)), timeout=20) as raw:
        raw.sendall(f"{head}Content-Length: {10**12}\r\n\r\n".encode())
        assert raw.recv(100).startswith(b"HTTP/1.1 413")
    with client() as http:
        chunked = http.post(url + "/lookup", content=(bytes(100_000) for _ in range(12)))
        assert chunked.status_code == 413 and "1,000,000 bytes" in chunked.text


def test_a_bad_question_gets_a_4xx(url, caplog):
    known = {"generation": ServedIndex(url).generation}
    lookup = known | {"hashes": bytes(8), "max_weight": 1, "is_wanted": b"\0"}
    questions = [
        *(("/lookup", body) for body in (b"", b"{}", b"\x91" * 100_000, b"\xdd\xff\xff\xff\xff")),
        ("/state", b"\x81\xa1\xff\x01"),
        ("/lookup", pack(lookup | {"hashes": b"odd"})),
        ("/lookup", pack(lookup | {"hashes": bytes(16)})),
        ("/lookup", pack(lookup | {"hashes": b"\1" * 8})),
        ("/lookup", pack(lookup | {"hashes": bytes(8 * protocol.MAX_HASHES + 8)})),
        ("/lookup", pack(lookup | {"is_wanted": b""})),
        ("/lookup", pack(lookup | {"max_weight": 10**6})),
        ("/codes", pack(known | {"texts": [1] * 1000})),
        ("/text", pack(known | {"text": 2**63})),
        ("/files-in", pack(known | {"id": 1, "start": -1})),
    ]
    with client() as http:
        assert http.post(url + "/lookup", content=pack(lookup)).status_code == 200
        assert {http.post(url + path, content=body).status_code for path, body in questions} == {
            400
        }
        assert [http.delete(url + path).status_code for path in ("/text", "/x")] == [405, 404]
    assert not [record for record in caplog.records if record.exc_info]


def test_a_client_past_its_rate_is_told_to_wait_and_does(index, monkeypatch):
    monkeypatch.setattr(admission, "_BURST_SECONDS", 1)
    with served(index, rate=1) as server, client(Authorization="") as stranger, client() as http:
        assert 429 in {stranger.post(server.url).status_code for _ in range(40)}
        answers = [http.post(server.url + "/state", content=pack({})) for _ in range(4)]
        assert answers[0].status_code == 200
        assert {a.headers["Retry-After"] for a in answers if a.status_code == 429} == {"1"}
        assert len(ServedIndex(server.url).sources) == 2


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((413, {}, b""), "too large"),
        ((429, {"Retry-After": "86400"}, b""), "too many requests"),
        ((502, {}, b"<html>"), "cannot be reached"),
        ((307, {"Location": "/elsewhere"}, b""), "redirect"),
        ((200, {}, b"<html>"), "did not answer as"),
        ((400, {protocol.VERSION_HEADER: "protocol 9, format 7"}, b""), "has protocol 9, format 7"),
        ((200, OURS, pack([1])), "malformed"),
        ((200, OURS, bytes(2_000)), "it is past"),
        (None, "stopped answering"),
    ],
)
def test_a_server_that_fails_stops_a_gate(project, monkeypatch, answer, words):
    monkeypatch.setattr(protocol, "MAX_ANSWER_BYTES", 1_000)
    asked = set()
    with standing_in(lambda path, *_: asked.add(path) or answer) as url:
        assert words in gate(url)
    assert asked == {"/sources"}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/lookup", lambda: protocol.Found(b"", b"", b"", b"")),
        ("/lookup", lambda: protocol.Found(b"\xff" * 4, b"", b"", b"")),
        ("/codes", list),
        ("/text", lambda: b"not packed"),
        ("/text", lambda: zlib.compress(bytes(41_000_000), 1)),
        ("/files-with", lambda: protocol.Files([(99, "a.js", 0, None, None)], False)),
        ("/files-with", lambda: protocol.Files([], True)),
    ],
)
def test_an_answer_is_checked(url, project, path, content):
    with proxied(url, lambda asked, *_: asked == path and (200, OURS, pack(content()))) as proxy:
        assert "malformed answer" in gate(proxy)


def test_a_stalled_server_stops_a_gate_and_an_echoed_token_is_hidden(project, monkeypatch, token):
    with standing_in(lambda _, headers, __: (500, OURS, str(headers).encode())) as url:
        assert "Bearer ***" in (message := gate(url)) and token not in message
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.1)
    done = threading.Event()
    with standing_in(lambda *_: done.wait() and None) as url:
        assert "did not answer within" in gate(url)
        done.set()


def test_a_server_that_is_killed_in_mid_audit_stops_a_gate(index, project, token):
    command = [sys.executable, "-m", "memlens", "index", "serve", "--index", index, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ) as server:

        def kill(path, *_):
            if path == "/codes":
                server.kill()
                server.wait()

        try:
            url = (said := server.stderr.readline()).split()[-1]
            assert url.startswith("http://127.0.0.1:") and token not in said
            with proxied(url, kill) as proxy:
                assert "stopped answering" in gate(proxy)
        finally:
            server.kill()
    assert "cannot be reached" in gate(url)


def test_a_token_in_plain_goes_by_no_proxy(url, project):
    asked = []
    with standing_in(lambda *request: asked.append(request)) as proxy:
        proxies = {"http_proxy": proxy, "all_proxy": proxy, "no_proxy": ""}
        memlens("audit", *GATE, "--index", url, status=1, **proxies)
    assert not asked


@pytest.mark.parametrize("host", ["index.invalid", "127.0.0.1.invalid", "localhost.invalid"])
def test_a_token_in_plain_goes_only_to_loopback(offline, project, host):
    assert "unencrypted" in gate(f"http://{host}")


def certificate_for(host, file):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([host]), critical=False)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    file.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return file


def test_a_certificate_is_verified(index, project):
    ours = certificate_for(x509.IPAddress(ipaddress.ip_address("127.0.0.1")), project / "a.pem")
    with served(index, certificate=ours) as server:
        assert "cannot be verified" in gate(server.url)
        memlens("audit", *GATE, "--index", server.url, status=1, SSL_CERT_FILE=str(ours))
        assert "SSL_CERT_FILE" in gate(server.url, SSL_CERT_FILE=str(project / "none"))
    anothers = certificate_for(x509.DNSName("index.invalid"), project / "b.pem")
    with served(index, certificate=anothers) as server:
        assert "cannot be verified" in gate(server.url, SSL_CERT_FILE=str(anothers))
