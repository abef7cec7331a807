"""A phone enrols through Chromium's own camera, and syncs over HTTPS through Caddy on loopback."""

import os
import subprocess
from base64 import b64encode
from contextlib import contextmanager
from hashlib import sha256

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from PIL import Image
from playwright.sync_api import expect

from tests.host.hub.clients import free_port, simulated_recording
from tests.host.hub.web.test_serving import self_signed
from tests.host.phone.app_driver import PhoneApp
from tests.host.phone.browser import launched
from tests.host.phone.caseload import caseload
from tests.host.phone.test_programme import counts, send
from tests.toolchain import conda

# The last two directives are the manual's. The rest keep Caddy on loopback, with our own certificate.
CADDYFILE = """{{
    admin off
    auto_https off
    persist_config off
    servers {{
        protocols h1 h2
    }}
}}
https://:{port} {{
    bind 127.0.0.1
    tls {certificate} {key}
    encode gzip
    reverse_proxy 127.0.0.1:{hub_port}
}}
"""


@contextmanager
def proxy(folder, **settings):
    (folder / "Caddyfile").write_text(CADDYFILE.format(**settings))
    words = [conda("caddy==2.11.2") / "bin/caddy", "run", "--config", folder / "Caddyfile"]
    homes = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    with subprocess.Popen(words, env=os.environ | homes, stderr=subprocess.PIPE, text=True) as caddy:
        try:
            assert any("serving initial configuration" in line for line in caddy.stderr)
            yield
        finally:
            caddy.kill()


def pin_of(certificate):
    """Chromium is told to trust this one key."""
    key = x509.load_pem_x509_certificate(certificate.read_bytes()).public_key()
    return b64encode(
        sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    ).decode()


def held_to_camera(picture, video):
    """One frame of a Y4M video, in which the code is a little askew on a grey table."""
    frame = Image.new("L", (1280, 960), 140)
    code = Image.open(picture).convert("L").resize((760, 760), Image.Resampling.BILINEAR)
    frame.paste(code.rotate(5, Image.Resampling.BILINEAR, expand=True, fillcolor=140), (220, 60))
    colour = bytes([128]) * (1280 * 960 // 2)
    video.write_bytes(b"YUV4MPEG2 W1280 H960 F5:1 Ip A1:1 C420jpeg\nFRAME\n" + frame.tobytes() + colour)
    return video


def test_enrol_by_camera_and_sync_visits_and_recordings_through_a_proxy(programmes, site, tmp_path):
    port, hub_port = free_port(), free_port()
    hub = programmes("--url", f"https://localhost:{port}")
    hub("invite", "--worker", "Worker A", "--qr", tmp_path / "code.png")
    certificate, key = self_signed(tmp_path)
    flags = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={held_to_camera(tmp_path / 'code.png', tmp_path / 'camera.y4m')}",
        f"--ignore-certificate-errors-spki-list={pin_of(certificate)}",
    ]
    recording, reading = simulated_recording()
    with (
        hub.serving(hub_port, site),
        proxy(tmp_path, port=port, hub_port=hub_port, certificate=certificate, key=key),
        launched(*flags) as browser,
    ):
        phone = PhoneApp(browser, f"https://localhost:{port}/app/", numpy=False, permissions=["camera"])
        answers = []
        phone.context.on("response", lambda response: "/api/" in response.url and answers.append(response))
        phone.open().set_up().load(caseload(2, reading=reading), recording)
        phone.tap("settings", "enrol.title", "enrol.scan")
        expect(phone.page.locator(".facts")).to_contain_text("Worker A")
        phone.tap("enrol.join")
        counts(phone, unsent=0, sent=2)
        send(phone)
        assert {answer.request.method for answer in answers} == {"POST", "PUT"}
        assert all("Caddy" in answer.headers["via"] and answer.security_details() for answer in answers)
        assert not phone.errors
    assert (hub.count("visits"), hub.count("recordings")) == (2, 2)
