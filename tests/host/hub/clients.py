"""A phone client and a dashboard client for hub tests, written from the documented protocol."""

import base64
import copy
import hashlib
import html
import json
import re
import secrets
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from functools import cache

import httpx
import pyrage
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from sqlalchemy import func, select

from oxitriage.hub.access import phones
from oxitriage.hub.publishing import packs
from oxitriage.hub.publishing.pack_changes import PackChange
from oxitriage.hub.simulation import SimulatedClinic, SimulatedWorker, record
from oxitriage.hub.storage import schema
from oxitriage_models import consult, default_pack
from oxitriage_sim.child import State

PASSWORD = "a long enough password"
DHAKA = timezone(timedelta(hours=6))
WELL = {
    "age_days": 427,
    "temp_c": 37.0,
    "muac_mm": 145,
    "breaths_per_min": 33,
    "spo2_pct": 98,
    "pulse_bpm": 120,
}


def b64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def unb64(text):
    return base64.urlsafe_b64decode(text + "==")


def days_ago(days):
    """At a time when it is that day both in Dhaka and on this machine's calendar."""
    return datetime.combine(datetime.now().date() - timedelta(days), datetime.min.time(), DHAKA) + timedelta(
        hours=6
    )


def make_visit(*, ago=10, name="Test Child", child_id=None, found=(), pack=None, **parts):
    pack = pack or default_pack()
    answers = pack.all_clear(**WELL | dict(found))
    started = days_ago(ago).isoformat()
    return {
        "format": "oxitriage-visit",
        "format_version": 1,
        "id": str(uuid.uuid4()),
        "revision": 1,
        "saved_at": started,
        "started_at": started,
        "child": {"id": child_id or str(uuid.uuid4()), "name": name},
        "consent": True,
        "answers": answers,
        "decision": consult(answers, pack, confirmed=tuple(answers)).to_json(keyed=True, with_hidden=True),
        "app_version": "0.1.0",
    } | parts


def real_visits(count, days):
    """Varied and followed up, and not marked as simulated."""
    clinic = SimulatedClinic(1)
    made = [clinic.followed_up(clinic.visit(days_ago(5 + number % days))) for number in range(count)]
    for visit in made:
        visit["simulated"] = False
        for reading in visit["oximetry"]:
            reading["device"]["simulated"] = False
    return made


def revised(visit, **parts):
    return copy.deepcopy(visit) | {"revision": visit["revision"] + 1} | parts


def outcome(visit, after_days=4, **facts):
    """Facts whose dates are given as days after the visit."""
    day = datetime.fromisoformat(visit["started_at"]).date()
    facts = {name: str(day + timedelta(v)) if name.endswith("_on") else v for name, v in facts.items()}
    return {"known_on": str(day + timedelta(after_days)), **facts}


def attempt(serial="P-1", reason=None, **parts):
    device = {"model": "oxitriage probe", "serial": serial, "firmware": "0.1.0"}
    return {"device": device, "spo2_pct": None if reason else 98, "reason": reason} | parts


@cache
def simulated_recording(spo2_pct=95):
    """A simulated recording's bytes, and the oximetry attempt that refers to it."""
    data, reading = record(
        SimulatedWorker().device, State(spo2_pct=spo2_pct), datetime(2027, 1, 1, tzinfo=DHAKA)
    )
    return data, reading | {"device": reading["device"] | {"simulated": False}}


def count(hub, table):
    with hub.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(getattr(schema, table)))


def facts_in(hub, kind=None):
    with hub.database.reading() as connection:
        facts = map(json.loads, connection.scalars(select(schema.facts.c.document).order_by("number")))
        return [fact for fact in facts if kind in (None, fact["kind"])]


def publish_a_pack(hub):
    """Publish a pack that differs from the last, but decides as the shipped pack does."""
    change = PackChange(settings={"malaria.costs.test": 0.5 + count(hub, "packs") / 100})
    return packs.publish(hub, change, note="", by="test")


class Phone:
    def __init__(self, link, http=None):
        self.invitation = json.loads(unb64(link.partition("#enrol=")[2]))
        self.credential, self.code, self.http = secrets.token_urlsafe(32), self.invitation["code"], http
        self.state = {}

    @classmethod
    def invited(cls, hub, http=None, worker="Worker A", **options):
        return cls(phones.invite(hub, worker, by="test", **options), http)

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.credential}"}

    def message(self, *visits, **parts):
        state = {
            "clock": datetime.now(DHAKA).isoformat(),
            "app_version": "0.1.0",
            "pack_version": 0,
        } | self.state
        header = {"format": "oxitriage-sync", "format_version": 1, "code": self.code, "phone": state}
        return header | {"visits": list(visits)} | parts

    def post(self, body):
        content = body if isinstance(body, bytes) else json.dumps(body)
        return self.http.post("/api/v1/sync", content=content, headers=self.headers)

    def sync(self, *visits, **parts):
        response = self.post(self.message(*visits, **parts))
        assert response.status_code == 200, response.text
        self.code = None
        return response.json()

    def put(self, visit, data):
        address = f"/api/v1/visits/{visit['id']}/recordings/{hashlib.sha256(data).hexdigest()}"
        return self.http.put(address, content=data, headers=self.headers)

    def encrypt(self, data):
        return pyrage.encrypt(data, [pyrage.x25519.Recipient.from_str(self.invitation["recipient"])])

    def file(self, *visits, recordings=(), **parts):
        parts["recordings"] = [{"visit": visit["id"], "data": b64(data)} for visit, data in recordings]
        return self.encrypt(json.dumps(self.message(*visits, credential=self.credential, **parts)).encode())

    def open(self, envelope):
        """The payload of a signed file. Raises if it is not the programme's."""
        envelope = json.loads(envelope) if isinstance(envelope, str | bytes) else envelope
        key = ec.EllipticCurvePublicKey.from_encoded_point(
            ec.SECP256R1(), unb64(self.invitation["verify_key"])
        )
        raw = unb64(envelope["signature"])
        signature = utils.encode_dss_signature(int.from_bytes(raw[:32]), int.from_bytes(raw[32:]))
        key.verify(signature, envelope["payload"].encode(), ec.ECDSA(hashes.SHA256()))
        return json.loads(envelope["payload"])


class Supervisor:
    def __init__(self, http):
        self.http = http

    def token(self):
        return re.search(r'name="token" value="(\w+)"', self.http.get("/login").text)[1]

    def post(self, address, files=None, **fields):
        """A search is followed to its results."""
        data = {"token": self.token(), **fields}
        return self.http.post(address, data=data, files=files, follow_redirects="words" in fields)

    def publish(self, address, files=None, **fields):
        """Send a form that leads to a pack's preview, and sign that."""
        preview = self.post(address, files, **fields)
        assert preview.status_code == 200, text_of(preview.text)
        signed = self.post("/packs/confirmed", **hidden_fields(preview.text, "/packs/confirmed"), sure="on")
        assert signed.is_redirect, text_of(signed.text)

    def log_in(self, user="admin", password=PASSWORD):
        return self.post("/login", user=user, password=password)

    def page(self, address):
        response = self.http.get(address, follow_redirects=False)
        assert response.status_code == 200, response.text
        return response.text

    def words(self, address):
        return text_of(self.page(address))


def hidden_fields(page, action):
    """The hidden fields of the page's form with this action."""
    form = re.search(rf'<form[^>]* action="{re.escape(action)}".*?</form>', page, re.DOTALL)[0]
    return {
        name: html.unescape(value)
        for name, value in re.findall(r'"hidden" name="(\w+)" value="([^"]*)', form)
    }


def text_of(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(url, is_alive, verify=False):
    with httpx.Client(verify=verify, trust_env=False) as http:
        while is_alive():
            try:
                return http.get(f"{url}/healthz").raise_for_status()
            except httpx.TransportError:
                time.sleep(0.05)
    raise AssertionError("The hub stopped before it answered.")


@contextmanager
def serving(*args, verify=False, quiet=False, **options):
    """`oxitriage hub ...` as a process of its own, and its address."""
    port = free_port()
    url = f"{'https' if verify else 'http'}://127.0.0.1:{port}"
    command = [sys.executable, "-m", "oxitriage", "hub", *map(str, args), "--port", str(port)]
    with subprocess.Popen(
        command, text=True, stderr=subprocess.DEVNULL if quiet else None, **options
    ) as process:
        try:
            wait_for(url, lambda: process.poll() is None, verify)
            yield process, url
        finally:
            process.terminate()
