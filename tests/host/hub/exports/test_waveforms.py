import csv
import hashlib

import numpy as np
import pytest
import wfdb

from oxitriage.links.events import Cause, Gap, LedStep, Samples
from oxitriage.measuring.recording_format import Decoder, Encoder
from tests.host.hub.clients import attempt, make_visit, simulated_recording


def index_of(folder):
    return list(csv.DictReader((folder / "index.csv").read_text().splitlines()))


def test_analyze_reads_the_csv_to_the_phones_own_result(hub, named, cli, tmp_path):
    assert cli("export", "waveforms", hub.folder, tmp_path / "out").status == 0
    [row] = index_of(tmp_path / "out")
    again = cli("analyze", tmp_path / "out" / f"{row['record']}.csv", "--curve", row["curve"], "--json").json
    assert (row["visit"], row["samples"]) == (named["id"], "1500")
    for name in ("spo2_pct", "pulse_bpm"):
        assert again[name] == pytest.approx(named["answers"][name], abs=0.11)


@pytest.mark.filterwarnings("ignore:rdrecord is deprecated")  # It is the reader that every version has.
def test_physionets_reader_gets_every_count_and_gap_back(hub, phone, cli, tmp_path):
    encoder = Encoder(Decoder(simulated_recording()[0]).device, started="")
    events = [
        Samples(0, (0, 262143), (1, 131072)),
        Gap(2, 2, Cause("link")),
        LedStep(4),
        Samples(4, (70000,), (65536,)),
    ]
    data = encoder.begin() + encoder.feed(events) + encoder.end()
    visit = make_visit(
        oximetry=[attempt(recording="0" * 64), attempt(recording=hashlib.sha256(data).hexdigest())]
    )
    phone.sync(visit)
    phone.put(visit, data)
    assert (
        "still on a phone: 1"
        in cli("export", "waveforms", hub.folder, tmp_path / "out", "--format", "wfdb").err
    )
    [row] = index_of(tmp_path / "out")
    path = str(tmp_path / "out" / row["record"])
    record, digital = wfdb.rdrecord(path), wfdb.rdrecord(path, physical=False)
    assert (row["try"], record.fs, record.sig_name, record.comments) == (
        "2",
        75,
        ["red", "ir"],
        ["led_step at sample 4"],
    )
    np.testing.assert_array_equal(
        record.p_signal.T, [[0, 262143, np.nan, np.nan, 70000], [1, 131072, np.nan, np.nan, 65536]]
    )
    assert [total % 65536 for total in digital.checksum] == digital.calc_checksum()

    cli("export", "waveforms", hub.folder, tmp_path / "csv")
    lines = (tmp_path / "csv" / f"{row['record']}.csv").read_text().splitlines()
    assert lines[2:] == ["0.013333,262143,131072,0", "0.026667,,,0", "0.04,,,0", "0.053333,70000,65536,1"]
