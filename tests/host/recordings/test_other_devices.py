"""Serial logs, other makers' names, WFDB and EDF."""

import gzip
import sys

import edfio
import numpy as np
import pytest
import wfdb

from oxitriage.errors import BadInput
from oxitriage.hub.exports.waveforms import write_wfdb
from oxitriage.measuring.waveform import Waveform
from oxitriage.recordings import serial_logs
from oxitriage.recordings.channels import channel_columns, parse_columns
from oxitriage.recordings.device_tables import read_device_file
from tests.shared import shared

RED, IR = 9000.0 + np.arange(100) % 7, 11000.0 + np.arange(100) % 11
RATE = ["--rate", 25]


@pytest.mark.parametrize(
    ("name", "options", "has_spo2", "note"),
    [
        ("arrow_csv.txt", [], True, ""),
        ("labelled.txt", RATE, True, ""),
        ("prefixed_names.csv", [], True, "Reading red from 'Reflect: Red' and ir from 'Reflect: IR'."),
        ("bvp.csv", [], False, ""),
        ("red_alone.csv", [], False, ""),
        ("biosppy.txt", [], False, ""),
        ("no_header.csv", [*RATE, "--columns", "red,ir"], True, ""),
        ("putty.log", [*RATE, "--columns", "red=1,ir=2"], True, ""),
        ("polar_negative.csv", ["--rate", 135, "--columns", "ir=ppg0"], False, ""),
        ("text_midway.csv", [], True, "Skipped line 23, which is text and no sample."),
    ],
)
def test_the_files_that_people_bring_give_their_readings(cli, name, options, has_spo2, note):
    outcome = cli("analyze", shared(f"cases/{name}"), "--curve", "an6845", "--json", *options)
    assert outcome.json["pulse_bpm"] == pytest.approx(84, abs=1.5)
    assert outcome.json["ratio"] == (pytest.approx(0.5, abs=0.01) if has_spo2 else None)
    assert outcome.json["duration_s"] == pytest.approx(20 if "polar" in name else 30, abs=0.05)
    assert outcome.err.strip() == note == "".join(outcome.json["notes"])


@pytest.mark.parametrize("name", ["no_header.csv", "putty.log", "polar_negative.csv"])
def test_unnamed_channels_are_never_guessed(cli, name):
    outcome = cli("analyze", shared(f"cases/{name}"), *RATE)
    assert (outcome.status, "--columns" in outcome.err) == (2, True)


def read(path, columns=None, **options):
    return read_device_file(path, columns=columns and parse_columns(columns), **options)


def assert_light(file, rate_hz=25):
    np.testing.assert_allclose(file.waveform.channels["red"], RED, rtol=1e-6)
    np.testing.assert_allclose(file.waveform.channels["ir"], IR, rtol=1e-6)
    assert file.device.rate_hz == pytest.approx(rate_hz)


@pytest.mark.parametrize(
    ("above", "line", "columns"),
    [
        ("Initializing...", "{stamp} -> red={red}, ir={ir}, HR=-999, HRvalid=0", None),
        ("", "[{stamp}] {red},{ir}", "red,ir"),
        ("", "IR:{ir}\tRed:{red}", None),
        ("", " R[{red}] IR[{ir}] G[0]", "red=R,ir=IR"),
        ("ready\nms red ir", "{ms}  {red} {ir}", None),
        ("", "{ms};{ir},0;{red},0;", "time_ms,ir,red"),
        ("", 'ok,"{red}",{ir}', "-,red,ir"),
        ("10:00:00.000 -> red,ir,state", "{stamp} -> {red},{ir},still", None),
        ("a,b,c", "{ir},{ms},{red}", "ir=a,time=b,red=3"),
        ("time,red,ir", "0,{red},{ir}", "red=red,ir=ir,time=none"),
        ("red,ir", "{red},{ir}", None),
    ],
)
def test_a_log_gives_its_samples_whatever_its_layout(tmp_path, monkeypatch, above, line, columns):
    monkeypatch.setattr(serial_logs, "_BLOCK_CHARS", 700)
    lines = [
        line.format(stamp=f"10:00:{n / 25:06.3f}", ms=40 * n, red=int(RED[n]), ir=int(IR[n]))
        for n in range(100)
    ]
    lines.insert(50, "Battery low, 3.4 V, 12%, charge soon")
    (path := tmp_path / "log.txt.gz").write_bytes(gzip.compress("\r\n".join([above, *lines]).encode()))
    assert_light(file := read(path, columns, rate_hz=25))
    assert file.notes == (f"Skipped line {52 + above.count(chr(10))}, which is text and no sample.",)


@pytest.mark.parametrize(
    ("whole", "garbled"), [("9000,11000\n", "90\n"), ("red=9000, ir=11000\n", "d=9000, ir=11000\n")]
)
def test_a_garbled_line_of_a_log_is_a_gap_so_later_samples_keep_their_times(tmp_path, whole, garbled):
    (path := tmp_path / "log.txt").write_text(garbled + whole * 5 + garbled + whole * 5)
    file = read(path, "red,ir", rate_hz=25)
    assert np.flatnonzero(np.isnan(file.waveform.channels["ir"])).tolist() == [5]
    assert file.notes == ()


def test_a_line_number_counts_the_skipped_lines(tmp_path):
    (path := tmp_path / "a.csv").write_text("time_s,pleth\n0,1\nNo finger\n0.04,2\n0.08,1\n0.02,1\n")
    with pytest.raises(BadInput, match="backwards at line 6"):
        read(path)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("max30102_red,max30102_ir (V)", {"red": "max30102_red", "ir": "max30102_ir (V)"}),
        ("filtered_red,filtered_ir,PPG", {"pleth": "PPG"}),
        ("ac_red,dc_red,ir", {"ir": "ir"}),
        ("left red,right ir", {"ir": "right ir"}),
        ("red,IR temperature", {"red": "red"}),
    ],
)
def test_only_one_sensors_raw_light_makes_a_pair(names, expected):
    assert channel_columns(names.split(","), None, "a.csv") == expected


@pytest.mark.parametrize("names", ["a: red,a: ir,b: red,b: ir", "red,ir,red (column 3)"])
def test_two_sensors_need_a_choice(names):
    with pytest.raises(BadInput, match=r"more than one column for red.*--columns"):
        channel_columns(names.split(","), None, "a.csv")


def test_an_unrecognised_second_channel_is_never_dropped_in_silence(tmp_path):
    (path := tmp_path / "a.csv").write_text("rouge,ir\n9000,11000\n9001,11002\n")
    assert "If one of 'rouge' is light, use --columns" in read(path, rate_hz=25).notes[0]


@pytest.mark.parametrize("option", ["red,red", "red,green", "pleth,ir", "time", "", "ir,time,time_ms"])
def test_a_faulty_choice_of_columns_is_refused(option):
    with pytest.raises(BadInput, match="--columns"):
        parse_columns(option)


def wfdb_record(folder):
    digital = np.column_stack([RED * 0, 2 * IR - 5000, RED]).astype(int)
    scales = {"adc_gain": [1, 2, 1], "baseline": [0, -5000, 0], "fmt": ["16"] * 3}
    wfdb.wrsamp("a", 25, ["NU"] * 3, ["II", "IR", "RED"], d_signal=digital, write_dir=str(folder), **scales)
    return folder / "a.hea"


def edf_file(folder, red_hz=25):
    scale = {"physical_range": (0, 65535)}
    signals = [
        edfio.EdfSignal(np.zeros(4), 1, label="SpO2", **scale),
        edfio.EdfSignal(IR, 25, label="IR", **scale),
    ]
    signals.append(edfio.EdfSignal(np.repeat(RED, red_hz // 25), red_hz, label="Red", **scale))
    edfio.Edf(signals).write(folder / "a.edf")
    return folder / "a.edf"


def bdf_file(folder):
    signals = [
        edfio.BdfSignal(light, 25, label=name, physical_range=(0, 2**24 - 1))
        for name, light in {"Red": RED, "IR": IR}.items()
    ]
    edfio.Bdf(signals).write(folder / "a.bdf")
    return folder / "a.bdf"


@pytest.mark.parametrize(
    "write", [wfdb_record, lambda folder: wfdb_record(folder).with_suffix(".dat"), edf_file, bdf_file]
)
def test_wfdb_and_edf_give_their_physical_values_at_their_own_rate(tmp_path, write):
    assert_light(read(path := write(tmp_path)))
    with pytest.raises(BadInput, match="states its own rate"):
        read(path, rate_hz=50)


def test_the_hubs_wfdb_export_comes_back_with_its_gaps_and_led_steps(tmp_path):
    channels = {"red": np.append(RED, np.nan), "ir": np.append(IR, np.nan)}
    write_wfdb(tmp_path / "visit", Waveform(channels, steps=(40,)), 75)
    waveform = read(tmp_path / "visit.hea").waveform
    np.testing.assert_equal(waveform.channels, channels)
    assert waveform.steps == (40,)


@pytest.mark.parametrize("write", [wfdb_record, edf_file, bdf_file])
def test_an_empty_signal_file_is_refused(tmp_path, write):
    (path := write(tmp_path)).write_bytes(b"")
    with pytest.raises(BadInput, match=r"empty|damaged"):
        read(path)


def test_a_cut_or_damaged_file_says_so(tmp_path):
    (path := edf_file(tmp_path)).write_bytes(path.read_bytes()[:-20])
    assert (len((file := read(path)).waveform), "whole records" in file.notes[0]) == (75, True)
    path.write_bytes(path.read_bytes()[:300])
    (samples := wfdb_record(tmp_path).with_suffix(".dat")).write_bytes(samples.read_bytes()[:101])
    for damaged in path, samples:
        with pytest.raises(BadInput, match="damaged"):
            read(damaged)
    with pytest.raises(BadInput, match="different rates"):
        read(edf_file(tmp_path, red_hz=50))


@pytest.mark.parametrize(("write", "library"), [(wfdb_record, "wfdb"), (edf_file, "edfio")])
def test_a_missing_library_names_its_extra(cli, tmp_path, monkeypatch, write, library):
    path = write(tmp_path)
    monkeypatch.setitem(sys.modules, library, None)
    assert 'needs the "formats" extra' in cli("analyze", path).err
