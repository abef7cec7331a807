import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.errors import BadInput
from oxitriage.links.device import Notice
from oxitriage.links.events import Cause, Gap, LedStep, Samples
from oxitriage.measuring.recording_format import MAGIC, Decoder, Encoder
from oxitriage.measuring.waveform import waveform_of
from oxitriage_sim.child import VirtualChild
from oxitriage_sim.probe import VirtualProbe
from tests.host.chain import PROBE, samples
from tests.shared import ROOT

EVENTS = [
    *samples(2),
    Gap(150, 3, Cause.led_step),
    LedStep(153),
    *samples(1, start=153),
    Notice("bus_fault", "Check the wires."),
    Gap(228, 75, Cause.sensor),
    Notice(),
    *samples(1, start=303),
]


def encoded(events=EVENTS, device=PROBE):
    encoder = Encoder(device, started="2027-01-02T09:00:00+00:00")
    return encoder.begin() + b"".join(encoder.feed([event]) for event in events) + encoder.end()


DATA = encoded()
ENDS = [
    len(encoded(EVENTS[:count])) - len(Encoder(PROBE, started="").end()) for count in range(len(EVENTS) + 1)
]
HEADER_BYTES = ENDS[0]


def infrared(events):
    return waveform_of(events, PROBE.channels).channels["ir"]


def one_by_one(events):
    """Split the events into single samples, since the decoder merges consecutive ones."""
    return [
        item
        for event in events
        for item in (
            enumerate(zip(event.red, event.ir, strict=True), event.index)
            if isinstance(event, Samples)
            else [event]
        )
    ]


def test_a_recording_gives_back_its_device_and_events():
    recording = Decoder(DATA)
    assert one_by_one(recording.events()) == one_by_one(EVENTS)
    assert (recording.device, recording.cut, recording.damaged_bytes) == (PROBE, False, 0)


def test_events_saved_in_one_go_are_the_same_samples():
    encoder, events = Encoder(PROBE, started=""), samples(30)
    data = encoder.begin() + encoder.feed(events)
    np.testing.assert_array_equal(infrared(Decoder(data).events()), infrared(events))
    assert len(data) < HEADER_BYTES + 30 * 460


@given(st.integers(HEADER_BYTES, len(DATA) - 1))
def test_a_recording_cut_anywhere_opens_up_to_the_cut(length):
    recording = Decoder(DATA[:length])
    whole = max(count for count in range(len(EVENTS) + 1) if ENDS[count] <= length)
    assert one_by_one(recording.events()) == one_by_one(EVENTS[:whole])
    assert recording.cut


@given(st.integers(HEADER_BYTES, len(DATA) - 1), st.integers(0, 40), st.binary(max_size=40))
def test_damage_costs_only_the_records_it_touches_and_never_changes_a_sample(at, removed, rubbish):
    read = infrared(Decoder(DATA[:at] + rubbish + DATA[at + removed :]).events())
    original = infrared(EVENTS)
    kept = np.isfinite(read)
    np.testing.assert_array_equal(read[kept], original[: len(read)][kept])
    assert kept.sum() >= np.isfinite(original).sum() - 30


@settings(max_examples=200)
@given(st.binary(max_size=60))
def test_any_bytes_after_the_magic_get_a_message(data):
    with pytest.raises(BadInput):
        Decoder(MAGIC + data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (MAGIC + b"\2\0" + DATA[len(MAGIC) + 2 :], "version 2 .* newer"),
        (DATA[:40], "in its header"),
        (DATA + DATA, "cannot be joined"),
        (encoded([Gap(0, 10**12, Cause.link)]), "does not follow"),
        (encoded(device=replace(PROBE, rate_hz=0)), "does not follow"),
    ],
    ids=["newer", "no header", "joined", "endless gap", "no rate"],
)
def test_what_is_not_a_recording_of_ours_is_refused(data, cause):
    with pytest.raises(BadInput, match=cause):
        list(Decoder(data).events())


def test_version_1_opens(cli):
    result = cli("analyze", ROOT / "tests/fixtures/recording-v1.oxi", "--json").json
    assert result["spo2_pct"] == pytest.approx(87.4, abs=1)
    assert result["pulse_bpm"] == pytest.approx(168, abs=2)
    assert (result["device"]["serial"], result["device"]["curve"]["name"]) == ("SIM-0001", "an6845")


def test_record_saves_what_it_showed_and_never_overwrites(cli, tmp_path):
    path = tmp_path / "child.oxi"
    live = cli("record", path, "--simulate", "wriggling", "--seconds", 30, "--json").json
    saved = path.read_bytes()
    again = cli("analyze", path, "--json").json
    for name in ("spo2_pct", "pulse_bpm", "sqi", "reason", "device"):
        assert again[name] == live[name]
    assert (again["cut"], again["device"]["simulated"]) == (False, True)
    refused = cli("record", path, "--simulate", "well", "--seconds", 1)
    assert (refused.status, path.read_bytes()) == (2, saved)
    assert "already exists" in refused.err


def test_analyze_says_that_a_recording_was_cut(cli, tmp_path):
    data = encoded(samples(30))
    (path := tmp_path / "cut.oxi").write_bytes(data[: len(data) * 2 // 3])
    outcome = cli("analyze", path, "--json")
    assert "cut short" in outcome.err
    assert (outcome.json["cut"], round(outcome.json["duration_s"]), round(outcome.json["spo2_pct"])) == (
        True,
        20,
        98,
    )


def test_no_curve_can_be_put_on_a_probe_that_may_be_swapped(cli, tmp_path):
    (path := tmp_path / "raw.oxi").write_bytes(
        encoded(device=replace(PROBE, curve=None, uncommissioned="Not yet."))
    )
    outcome = cli("analyze", path, "--curve", "an6845")
    assert (outcome.status, "swapped" in outcome.err) == (2, True)


@pytest.mark.parametrize(("stop", "status", "cut"), [(signal.SIGINT, 0, False), (signal.SIGTERM, -15, True)])
def test_a_stopped_or_killed_recording_keeps_what_was_measured(tmp_path, stop, status, cut):
    path = tmp_path / "live.oxi"
    with subprocess.Popen(
        [sys.executable, "-m", "oxitriage", "record", path, "--simulate", "well"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        while process.poll() is None and (not path.exists() or path.stat().st_size < HEADER_BYTES + 900):
            time.sleep(0.05)
        process.send_signal(stop)
    recording = Decoder(path.read_bytes())
    assert np.isfinite(infrared(recording.events())).sum() > 75
    assert (process.returncode, recording.cut) == (status, cut)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--port", "{tmp}/no-such-port"], "does not exist"),
        (["--simulate", "nobody"], "well, pneumonia, wriggling"),
        (["--simulate", "well", "--seconds", "0"], "--seconds"),
        (["--simulate", "well", "--oximeter", "nonin"], "neither"),
    ],
)
def test_record_refuses_bad_options_and_leaves_no_file(cli, tmp_path, args, cause):
    outcome = cli("record", tmp_path / "x.oxi", *(word.format(tmp=tmp_path) for word in args))
    assert (outcome.status, cause in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_probe_that_dies_costs_less_than_its_last_second(cli, tmp_path, monkeypatch):
    with VirtualProbe(VirtualChild()) as virtual:

        def run_until_flat(seconds, run=virtual.run):
            if virtual.now_s > 20:
                virtual.board.power_off()
            run(seconds)

        monkeypatch.setattr("oxitriage.links.probe.WallClock", lambda: virtual)
        monkeypatch.setattr("oxitriage.links.usb.UsbLine.wake", lambda _: None)
        monkeypatch.setattr(virtual, "run", run_until_flat)
        outcome = cli("record", tmp_path / "died.oxi", "--port", virtual.url, "--seconds", 120)
    assert (outcome.status, "before the fault" in outcome.err) == (1, True)
    kept = cli("analyze", tmp_path / "died.oxi", "--json").json
    assert (kept["cut"], round(kept["spo2_pct"])) == (True, 98)
    assert kept["duration_s"] > 19


def test_a_table_of_many_recordings_names_each_ones_curve_and_the_simulated_ones(cli, tmp_path):
    cli("record", tmp_path / "a.oxi", "--simulate", "well", "--seconds", 1)
    header, row = cli("analyze", tmp_path, "--cores", 1).out.splitlines()
    cells = dict(zip(header.split(","), row.split(","), strict=True))
    assert (cells["curve"], cells["simulated"]) == ("an6845", "True")


def test_a_recordings_samples_and_seconds_come_out_as_tables_that_agree_with_it(cli, tmp_path):
    (path := tmp_path / "child.oxi").write_bytes(encoded([*EVENTS, *samples(20, start=378, spo2_pct=89.97)]))
    tables = ["--samples", tmp_path / "samples.csv", "--readings", tmp_path / "seconds.csv"]
    result = cli("analyze", path, *tables, "--json").json
    wave, seconds = pl.read_csv(tables[1]), pl.read_csv(tables[3])
    np.testing.assert_array_equal(wave["ir"].to_numpy(), infrared(Decoder(path.read_bytes()).events()))
    assert np.flatnonzero(wave["led_step"]).tolist() == [153]
    assert cli("analyze", tables[1], "--curve", "an6845", "--json").json["spo2_pct"] == result["spo2_pct"]
    assert seconds["time_s"].to_list() == list(range(1, 26))
    assert (seconds["reason"][0], seconds["spo2_pct"][0], seconds["spo2_pct"][-1]) == ("starting", None, 89.9)
    assert "already exists" in cli("analyze", path, *tables).err


def test_a_recording_is_never_named_as_a_table(cli, tmp_path):
    outcome = cli("record", tmp_path / "child.csv", "--simulate", "well", "--seconds", 1)
    assert (outcome.status, "--samples" in outcome.err, list(tmp_path.iterdir())) == (2, True, [])
