"""Files just past each limit, and well-formed files with arbitrary contents."""

import contextlib
import io
import json
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.files.tables import workbook
from oxitriage.measuring import recording_format as recording
from oxitriage.measuring.display import describe
from oxitriage.recordings import device_tables
from oxitriage.recordings.analysis import analyze_file
from oxitriage.recordings.curve_files import load_curve
from oxitriage_signal import SignalError
from tests.capped import refusal
from tests.host.chain import PROBE

PREAMBLE = recording.MAGIC + b"\1\0"


def records(*fields, **device):
    header = {"device": PROBE.as_json() | device, "started": ""}
    return PREAMBLE + b"".join(
        recording._record(kind, body if isinstance(body, bytes) else json.dumps(body).encode())
        for kind, body in [(b"H", header), *fields]
    )


def sheet(change=lambda xml: xml, **cells):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for place, value in ({"A1": "red", "B1": "ir", "A2": 1, "B2": 2} | cells).items():
        book.active[place] = value
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets" in name else old.read(name))
    return changed.getvalue()


def sized(note):
    return lambda xml: re.sub(rb"<dimension[^>]*>", note, xml)


PAST_A_LIMIT = {
    "damaged records": lambda: records(rate_hz=20) + b"\xa5S\0\x10" * 1_000_000,
    "does not follow": lambda: records((b"G", {"index": 0, "count": 3_456_001, "cause": "link"}), rate_hz=20),
    "far fewer cells": lambda: b"red,ir" + b",x" * 1990 + b"\n" + b"1,2\n" * 500_000,
    "line of more than": lambda: b"red,ir\n" + b"1,2\n" * 400 + b"1" * 100_000 + b",2\n1,2\n",
    "more than 10 dates": lambda: b"time,red,ir\n" + b"".join(b"d%d 10:00,1,2\n" % n for n in range(11)),
    "48 hours": lambda: (
        b"t_s,pleth\n" + b"".join(b"%.2f,1\n" % (n // 200 * 3500 + n % 200 / 20) for n in range(10_200))
    ),
    "stray cells": lambda: sheet(sized(b""), CA1000000=1),
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_a_small_file_that_stands_for_a_huge_one_is_refused_within_the_caps(tmp_path, cause):
    (path := tmp_path / "file").write_bytes(PAST_A_LIMIT[cause]())
    assert cause in refusal("analyze", path, "--rate", 20)


def test_too_many_rows_or_cells_are_refused_before_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(device_tables, "MAX_SAMPLES", 10)
    monkeypatch.setattr(workbook, "MAX_CELLS", 3)
    for content, cause in (b"red,ir\n" + b"1,x\n" * 11, "more than 10 rows"), (sheet(), "more than 3 cells"):
        (path := tmp_path / "file").write_bytes(content)
        with pytest.raises(BadInput, match=cause):
            analyze_file(path, rate_hz=20)


def test_a_workbook_that_is_only_formatted_to_its_far_corner_is_read(tmp_path):
    (path := tmp_path / "wave.xlsx").write_bytes(sheet(sized(b'<dimension ref="A1:XFD1048576"/>')))
    assert analyze_file(path, rate_hz=20).duration_s == 0.05


def read_or_refused(folder, content, **options):
    (path := folder.getbasetemp() / "any").write_bytes(content)
    with contextlib.suppress(BadInput):
        analysis = analyze_file(path, **options)
        json.dumps(analysis.as_json(), allow_nan=False)
        assert describe(analysis.result)


ANYTHING = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        20,
        97,
        0.5,
        1e300,
        10**400,
        float("inf"),
        float("nan"),
        "",
        "link",
        "motion",
        [],
        {},
        ["pleth"],
    ]
)


def with_any(**fields):
    changes = st.dictionaries(st.sampled_from(sorted(fields)), ANYTHING, max_size=2)
    return changes.map(lambda changed: fields | changed)


REPORT = dict(index=0, spo2_pct=97, pulse_bpm=120, perfusion_pct=1, trouble=None, final=True)  # noqa: C408
RECORD = st.one_of(
    st.tuples(st.just(b"G"), with_any(index=0, count=100, cause="link")),
    st.tuples(st.just(b"N"), with_any(reason="bus_fault", advice="Check it.")),
    st.tuples(st.just(b"R"), with_any(**REPORT)),
    st.tuples(st.sampled_from([b"S", b"L", b"E", b"H"]), st.binary(max_size=12).map((bytes(4)).__add__)),
)
DEVICE = st.sampled_from([{}, {"channels": [], "reports": True}, {"channels": ["pleth"], "reports": True}])


@settings(max_examples=150)
@given(st.lists(RECORD, max_size=4), DEVICE.flatmap(lambda kind: with_any(**PROBE.as_json() | kind)))
def test_a_recording_with_sound_crcs_and_anything_inside_gives_a_result_or_a_message(
    tmp_path_factory, fields, device
):
    read_or_refused(tmp_path_factory, records(*fields, **device))


TIME = st.sampled_from(
    ["", "0", "0.01", "0.02", "0.05", "1", "1e308", "-1e308", "1e-320", "9:59", "a 1:02:03", "s"]
)
COUNT = st.sampled_from(["", "0", "5", "-5", "1e308", "-1e308", "90000"])


@settings(max_examples=100)
@given(
    st.sampled_from(["t", "time_s"]),
    st.lists(st.tuples(TIME, COUNT, COUNT), max_size=8),
    st.sampled_from([1, 30]),
)
def test_any_times_and_counts_give_a_result_or_a_message(tmp_path_factory, name, rows, repeats):
    lines = [f"{name},red,ir", *(",".join(row) for row in sorted(rows * repeats))]
    read_or_refused(tmp_path_factory, "\n".join(lines).encode())


@settings(max_examples=60)
@given(st.integers(0, 10_000), st.integers(0, 4), st.binary(max_size=4), st.booleans())
def test_a_workbook_damaged_anywhere_gives_a_result_or_a_message(tmp_path_factory, at, cut, added, inside):
    def damaged(data):
        return data[: at % len(data)] + added + data[at % len(data) + cut :]

    read_or_refused(tmp_path_factory, sheet(damaged) if inside else damaged(sheet()), rate_hz=20)


@given(with_any(format="oxitriage curve", version=1, name="a", coefficients=[110, -25]), st.lists(ANYTHING))
def test_any_curve_file_gives_a_falling_curve_or_a_message(tmp_path_factory, fields, terms):
    (path := tmp_path_factory.getbasetemp() / "any.json").write_text(
        json.dumps(fields | ({"coefficients": terms} if terms else {})), encoding="utf-8"
    )
    with contextlib.suppress(BadInput, SignalError):
        curve = load_curve(str(path))
        assert curve.spo2_pct(0.5) >= curve.spo2_pct(1.2)
