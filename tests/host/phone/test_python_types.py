"""The script's types come from Python's, and those describe what the engine really gives."""

import json
import subprocess
import sys
from base64 import b64decode, b64encode

import jsonschema
import pytest

from oxitriage.phone.practice import practice_children
from oxitriage.phone.shipped import shipped
from oxitriage_models import SHIPPED, default_pack
from tests.host.phone import python_types
from tests.host.phone.test_engine import WELL, call
from tests.shared import ROOT


@pytest.fixture(scope="module")
def schema():
    return subprocess.check_output([sys.executable, "-m", python_types.__name__, "--schema"], cwd=ROOT)


def test_the_generated_types_are_up_to_date(schema):
    assert python_types.typescript(schema).decode() == python_types.GENERATED.read_text("utf-8")


@pytest.mark.usefixtures("site")
def test_what_the_engine_gives_has_the_declared_shape(schema):
    types = json.loads(schema)["$defs"]

    def check(value, shape):
        jsonschema.Draft7Validator(shape | {"$defs": types}).validate(value)

    def checked(name, **arguments):
        result = call(name, **arguments)["result"]
        check([arguments, result], types["Functions"]["properties"][name])
        return result

    check(json.loads(json.dumps(shipped("0"))), types["Shipped"])
    checked("consulting.form", pack=json.dumps(default_pack().switched(on=SHIPPED).document))
    for answers in ({}, WELL):
        checked("consulting.decide", answers=answers, confirmed=[], raised_to=None, on=None, recent=[])
    for taps_s in ([], [0, 1, 2, 3, 4]):
        checked("measuring.breathing", tap_times_s=taps_s, elapsed_s=None)

    checked(
        "measuring.begin",
        started="2027-01-02T09:00:00+00:00",
        simulated=True,
        oximeter=None,
        advertised_name="",
    )
    child = json.loads((practice_children() / "well.json").read_bytes())
    fed = [
        checked("measuring.feed", values=[["", data]], now_s=number * child["slice_s"], now="2027-01-02")
        for number, data in enumerate(child["slices"], start=1)
    ]
    assert fed[-1]["live"]["spo2"]
    recording = b64encode(b"".join(b64decode(part["recording"]) for part in fed)).decode()
    assert checked("measuring.result", recording=recording)["oximetry"]["spo2_pct"] > 94
