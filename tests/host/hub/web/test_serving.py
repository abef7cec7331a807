"""The hub as a process of its own, on a real socket."""

import ipaddress
import json
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.host.hub.clients import Phone, Supervisor, count, make_visit, serving
from tests.host.hub.conftest import on_one_database
from tests.host.hub.kills import kill_loop


def test_killing_the_hub_in_mid_upload_loses_and_doubles_nothing(hub):
    assert kill_loop(hub, kills=2)["visits acknowledged"] >= 40


@on_one_database
def test_an_upload_broken_at_any_byte_stores_nothing_and_then_goes_through_once(hub, capfd):
    phone = Phone.invited(hub)
    with (
        serving("serve", hub.folder, "--no-app") as (_, url),
        httpx.Client(base_url=url, trust_env=False) as phone.http,
    ):
        phone.sync()
        body = json.dumps(
            phone.message(make_visit(name="Zzprivate", answers={}, decision={"action": "review"}))
        )
        head = f"POST /api/v1/sync HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {phone.credential}\r\n"
        request = f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()

        def send(length):
            with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as connection:
                connection.sendall(request[:length])
                connection.shutdown(socket.SHUT_WR)
                connection.recv(1)

        for length in range(len(request)):
            send(length)
        phone.sync()
        assert count(hub, "visits") == 0
        send(len(request))  # The whole request, but the client disconnects before the reply.
        assert len(phone.post(body.encode()).json()["stored"]) == count(hub, "revisions") == 1
    assert capfd.readouterr().err.count("\n") == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_several_workers_share_sessions_and_phones(hub):
    with (
        serving("serve", hub.folder, "--no-app", "--workers", 2) as (_, url),
        httpx.Client(base_url=url, trust_env=False, timeout=60, headers={"Connection": "close"}) as http,
        ThreadPoolExecutor(12) as pool,
    ):
        fleet = [Phone.invited(hub, http, f"Worker {number}") for number in range(6)]
        messages = [(phone, phone.message(make_visit(), make_visit())) for phone in fleet] * 3
        assert {
            response.status_code for response in pool.map(lambda pair: pair[0].post(pair[1]), messages)
        } == {200}
        supervisor = Supervisor(http)
        supervisor.log_in()
        assert all("of 12" in supervisor.words("/visits") for _ in range(6))


def self_signed(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    certificate = builder.add_extension(here, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "chain.pem").write_bytes(certificate.public_bytes(pem))
    (folder / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder / "chain.pem", folder / "key.pem"


@on_one_database
def test_it_serves_the_app_over_https_and_nothing_beside_it(hub, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text("the app")
    (site / "engine.wasm").write_bytes(b"\0asm")
    certificate, key = self_signed(tmp_path)
    trust = ssl.create_default_context(cafile=certificate)
    args = "serve", hub.folder, "--app", site, "--certificate", certificate, "--key", key
    with (
        serving(*args, verify=trust) as (_, url),
        httpx.Client(base_url=url, verify=trust, trust_env=False) as http,
    ):
        assert http.get("/app", follow_redirects=True).text == "the app"
        assert http.get("/app/engine.wasm").headers["content-type"] == "application/wasm"
        assert http.get("/app/%2e%2e/hub/keys.json").status_code == 404


@on_one_database
def test_it_says_why_it_cannot_serve(hub, cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in cli("hub", "serve", hub.folder, "--port", port).err
    for args, cause in [
        (["--workers", 2], "one writer"),
        (["--app", tmp_path], "not a build"),
        (["--certificate", hub.folder / "hub.json"], "PEM"),
    ]:
        result = cli("hub", "serve", hub.folder, "--port", port, *args)
        assert (result.status, cause in result.err) == (2, True)


def test_the_demo_is_marked_as_simulated_and_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with (
        serving("demo", "--visits", 80, stdout=subprocess.PIPE) as (process, url),
        httpx.Client(base_url=url, trust_env=False) as http,
    ):
        supervisor = Supervisor(http)
        supervisor.log_in("demo", process.stdout.readline().split()[-1])
        assert "every visit here is simulated" in supervisor.words("/")
        assert {"North", "South", "Highland"} <= set(supervisor.words("/?days=0").split())
        assert sum(path.is_dir() for path in tmp_path.iterdir()) == 1  # Its lock file lies beside it.
    assert list(tmp_path.iterdir()) == []
