"""Fuzzes every form, message and file: bad input gets a clear error, and accepted input displays."""

import json
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.hub.formats.messages import MAX_FILE_BYTES
from oxitriage.hub.formats.records import Outcome
from oxitriage.hub.patients import intake
from oxitriage.hub.publishing.weather import read_weather
from oxitriage.hub.storage import backup_file
from tests.capped import refusal
from tests.host.hub.access.test_access import routes_of
from tests.host.hub.clients import PASSWORD, make_visit, simulated_recording
from tests.host.hub.conftest import on_one_database
from tests.host.hub.publishing.test_packs import weather_text

BACKUP = (Path(__file__).parents[2] / "fixtures" / "hub-v2.backup").read_bytes()
FIELDS = [
    *Outcome.model_fields,
    *("worker", "site", "words", "note", "refer", "review", "hypoxaemia", "low_oxygen", "hide_score"),
    *(
        "give_up",
        "what",
        "identifiers",
        "dates",
        "user",
        "password",
        "days",
        "phone",
        "kind",
        "page",
        "before",
    ),
]
EDGES = [
    "",
    "0",
    "-1",
    "1e999",
    "1e-999",
    "sNaN",
    "9" * 30,
    "true",
    "later",
    "0001-01-01",
    "9999-12-31",
    "\0",
    "٣",
]
WORDS = st.sampled_from(EDGES) | st.text(max_size=80) | st.dates().map(str) | st.floats().map(str)
EXAMPLES = 60


def few_examples(share=1.0):
    return settings(max_examples=round(EXAMPLES * share), suppress_health_check=list(HealthCheck))


@st.composite
def damaged(
    draw, data, pieces=(b"\0", b"\xff", b'"', b",", b"\n", b"-", b"null", b"[]", b"9" * 20, b"\\ud800")
):
    for _ in range(draw(st.integers(1, 3))):
        start, length = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 0, 1, 1, 4, 30]))
        data = data[:start] + draw(st.sampled_from(pieces) | st.binary(max_size=3)) + data[start + length :]
    return data


def test_no_form_or_address_breaks_a_page(http, phone, supervisor):
    phone.sync(visit := make_visit())
    values = {"visit_id": visit["id"], "child_id": visit["child"]["id"], "number": 1, "version": 0}
    routes = [
        route for route in routes_of(http.app.routes) if not re.match("/api|/logout|/docs|/open", route[1])
    ]
    fields, token = st.dictionaries(st.sampled_from(FIELDS), WORDS, max_size=8), supervisor.token()
    files = st.dictionaries(st.sampled_from(["file", "files", "weather"]), st.binary(max_size=20), max_size=1)

    @few_examples()
    @given(st.sampled_from(sorted(routes)), fields, files)
    def check(route, fields, files):
        method, path = route
        parts = (
            {"data": fields | {"token": token}, "files": files} if method == "POST" else {"params": fields}
        )
        assert http.request(method, path.format(**values), **parts).status_code < 500

    check()
    for address in ("/", "/calls", "/phones", "/packs", "/audit", f"/visits/{visit['id']}"):
        supervisor.page(address)


def test_a_damaged_message_is_refused_or_answered_by_http_and_by_file(hub, phone, supervisor):
    phone.state = {"unsent": 1, "recovery": "abc"}
    phone.sync()
    visit = make_visit(answers={"spo2_pct": 90}, decision={"action": "home"})
    parts = {"erase": [make_visit()["id"]], "recordings": [{"visit": visit["id"], "data": "abcd"}]}
    text = json.dumps(phone.message(visit, credential=phone.credential, **parts)).encode()

    @few_examples()
    @given(damaged(text))
    def check(text):
        assert phone.post(text).status_code in (200, 422)
        with suppress(BadInput):
            assert phone.open(intake.receive_file(hub, phone.encrypt(text), by="test").file)["epoch"]

    check()
    supervisor.page("/phones")


@on_one_database
def test_a_damaged_recording_is_refused_or_can_be_shown_and_exported(hub, phone, supervisor, cli, tmp_path):
    data, reading = simulated_recording()

    @few_examples(0.4)
    @given(damaged(data[:1200]))
    def check(data):
        phone.sync(visit := make_visit(oximetry=[reading | {"recording": sha256(data).hexdigest()}]))
        assert phone.put(visit, data).status_code in (204, 422)
        supervisor.page(f"/visits/{visit['id']}")

    check()
    assert cli("export", "waveforms", hub.folder, tmp_path / "out", "--format", "wfdb").status == 0


@few_examples()
@given(damaged(weather_text(days=4).encode()))
def test_damaged_weather_is_refused_or_has_each_day_once(tmp_path, text):
    (path := tmp_path / "weather.csv").write_bytes(text)
    with suppress(BadInput):
        days = [day["date"] for day in read_weather(path)]
        assert len(set(days)) == len(days) > 0


@few_examples(0.1)
@given(damaged(BACKUP[:1500]).filter(lambda start: start != BACKUP[:1500]))
def test_a_damaged_backup_gives_no_other_tables(tmp_path, start):
    (path := tmp_path / "backup").write_bytes(start + BACKUP[1500:])
    with path.open("rb") as file, suppress(BadInput):
        contents = backup_file.read_secrets(file, PASSWORD, "backup")
        backup_file.read_tables(file, contents, tmp_path / "tables", "backup")
        assert (contents.settings.name, (tmp_path / "tables").read_bytes()[:6]) == ("Fixture", b"SQLite")


@on_one_database
@pytest.mark.parametrize(
    ("piece", "times", "cause"),
    [
        (b"[],", 21_000_000, "6,000,000 values"),
        (b"[],", 2_999_000, "10,000 visits"),  # Just few enough to be parsed.
        (b" ", MAX_FILE_BYTES, "64 MB"),
    ],
)
def test_a_phones_file_past_a_limit_is_refused_within_the_caps(hub, phone, tmp_path, piece, times, cause):
    text = b'{"format": "oxitriage-sync", "visits": [' + piece * times + b"[]]}"
    (path := tmp_path / "phone.age").write_bytes(phone.encrypt(text))
    assert cause in refusal("hub", "import", hub.folder, path, memory_mb=600)
