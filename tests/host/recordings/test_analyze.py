from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest
from matplotlib.image import imread

from oxitriage.errors import BadInput
from oxitriage.recordings.device_tables import read_device_file
from tests.host.chain import counts
from tests.shared import shared

VALUES = ("pulse_bpm", "ratio", "spo2_pct", "sqi", "reason")


@pytest.mark.parametrize(
    ("name", "args", "pulse_bpm", "spo2_pct"),
    [("smartcare-100hz.csv", [], 100, 97), ("max30102-25hz.csv", ["--rate", 25], 65, 99)],
)
def test_real_recordings_give_their_known_readings(cli, name, args, pulse_bpm, spo2_pct):
    result = cli("analyze", shared(f"samples/{name}"), *args, "--curve", "an6845", "--json").json
    assert result["pulse_bpm"] == pytest.approx(pulse_bpm, abs=3)
    assert result["spo2_pct"] == pytest.approx(spo2_pct, abs=1)
    assert result["reason"] is None


def test_with_no_curve_it_gives_the_ratio_and_says_how_to_get_spo2(cli):
    path = shared("samples/smartcare-100hz.csv")
    result = cli("analyze", path, "--json").json
    assert (result["spo2_pct"], result["reason"]) == (None, "no_curve")
    assert result["ratio"] == pytest.approx(0.46, abs=0.02)
    assert "--curve" in cli("analyze", path).out


def test_with_no_time_column_it_asks_for_the_rate(cli):
    outcome = cli("analyze", shared("samples/max30102-25hz.csv"))
    assert (outcome.status, outcome.out, "--rate" in outcome.err) == (2, "", True)


def clock(t_s, pattern, start=datetime(2026, 12, 31, 23, 59, 50)):
    return (start + timedelta(seconds=t_s)).strftime(pattern)


FILE_VARIANTS = {
    "semicolons": (
        "Zeit und Licht\n\nIR;Time (s);Red",
        lambda t, red, ir: f"{ir:_};{t:.2f};{red:_}".replace(".", ",").replace("_", "."),
    ),
    "milliseconds": ("time_ms\tRED\tInfrared", lambda t, red, ir: f"{t * 1000:.0f}\t{red}\t{ir}"),
    "no unit": ("Timestamp,red raw,IR (counts)", lambda t, red, ir: f"{1.7e12 + t * 1000:.0f},{red},{ir}"),
    "iso": ("time,red,ir", lambda t, red, ir: f"{clock(t, '%Y-%m-%dT%H:%M:%S.%fZ')},{red},{ir}"),
    "american": ("time,red,ir", lambda t, red, ir: f"{clock(t, '%m/%d/%Y %I:%M:%S.%f %p')},{red},{ir}"),
    "time of day": ("time,red,ir", lambda t, red, ir: f"{clock(t, '%H:%M:%S.%f')},{red},{ir}"),
    "whole seconds": ("time,red,ir", lambda t, red, ir: f"{clock(t + 0.4, '%d.%m.%Y %H:%M:%S')},{red},{ir}"),
    "month names": (
        "time,red,ir",
        lambda t, red, ir: f"{clock(t, '%d %b %Y %H:%M:%S.%f').upper()},{red},{ir}",
    ),
    "a row of units": (
        "'Elapsed time','RED','IR'\n'hh:mm:ss.mmm','NU','NU'",
        lambda t, red, ir: f"'0:{t:06.3f}',{red},{ir}",
    ),
    "minutes": ("time,red,ir", lambda t, red, ir: f"{clock(t, '%M:%S.%f')},{red},{ir}"),
}


@pytest.fixture(scope="module")
def real_rows():
    rows = np.loadtxt(shared("samples/smartcare-100hz.csv"), delimiter=",", skiprows=1)[:2000]
    return [(t, int(red), int(ir)) for t, red, ir in rows.tolist()]


def written(tmp_path, header, lines):
    (path := tmp_path / "wave.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
    return path


@pytest.mark.parametrize("variant", [*FILE_VARIANTS, "xlsx"])
def test_a_table_gives_the_same_readings_however_it_was_saved(cli, tmp_path, real_rows, variant):
    def readings(path):
        result = cli("analyze", path, "--curve", "an6845", "--json").json
        return [result[name] for name in VALUES]

    clean = readings(written(tmp_path, "time_s,red,ir", (f"{t},{red},{ir}" for t, red, ir in real_rows)))
    if variant == "xlsx":
        book = openpyxl.Workbook()
        for row in [("time_s", "red", "ir"), *real_rows]:
            book.active.append(row)
        book.save(path := tmp_path / "wave.xlsx")
    else:
        header, line = FILE_VARIANTS[variant]
        path = written(tmp_path, header, (line(*row) for row in real_rows))
    assert readings(path) == clean
    assert clean[2] == pytest.approx(97, abs=1)


def timed(tmp_path, times, name="time_s", **options):
    file = read_device_file(
        written(tmp_path, f"{name},pleth", (f"{t},{n}" for n, t in enumerate(times))), **options
    )
    return file.device.rate_hz, np.flatnonzero(np.isnan(file.waveform.channels["pleth"])).tolist()


def test_missing_rows_are_gaps_of_the_right_length(tmp_path):
    lost = [40, 300, 301, *range(700, 950)]
    assert timed(tmp_path, np.delete(np.arange(3000), lost) / 100) == (100, lost)
    rate_hz, gaps = timed(tmp_path, np.rint(np.delete(np.arange(3000), lost) * 1000 / 75), "time_ms")
    assert (rate_hz, gaps) == (pytest.approx(75, abs=0.01), lost)
    assert timed(tmp_path, np.delete(np.arange(3000), lost), "t", rate_hz=50) == (50, lost)


@pytest.mark.parametrize("rate_hz", [30, 60, 64, 75, 86, 95, 125, 128, 400])
def test_rounded_times_are_not_gaps(tmp_path, rate_hz):
    assert timed(tmp_path, np.round(np.arange(4000) / rate_hz, 2)) == (pytest.approx(rate_hz, rel=0.002), [])


@pytest.mark.parametrize("spread_s", [0, 1e-4])
def test_rows_stamped_as_they_arrive_in_bursts_keep_their_rate_and_their_pause(tmp_path, spread_s):
    late_s = np.random.default_rng(1).uniform(0, 0.02, 600)
    times = np.repeat(np.arange(600) / 10 + late_s, 10) + np.tile(np.arange(10), 600) * spread_s
    rate_hz, gaps = timed(tmp_path, np.delete(times, range(3000, 3200)))
    assert rate_hz == pytest.approx(100, rel=0.003)
    assert (gaps[0], len(gaps)) == (3000, pytest.approx(200, abs=3))


def test_rows_that_waited_for_a_busy_computer_are_not_lost(tmp_path):
    times = np.arange(12000) / 100 + np.random.default_rng(1).uniform(0, 0.008, 12000)
    for stalled in range(300, 12000, 700):
        times[stalled] += 0.4
    assert timed(tmp_path, np.maximum.accumulate(times)) == (pytest.approx(100, abs=0.05), [])


@pytest.mark.parametrize(
    ("times", "name", "options", "cause"),
    [
        (np.arange(100), "time", {}, "rows or milliseconds"),
        (np.arange(100) * 10, "time_s", {}, "check its unit"),
        (np.arange(100) / 100, "time_s", {"rate_hz": 75}, "show 100 samples a second, not 75"),
        (np.arange(100) / 100, "time_s", {"rate_hz": 0.01}, "from 20 to 2000"),
        (np.arange(100) % 60 / 100, "time_s", {}, "backwards at line 62"),
        ([0, 0.05, 1e308, 1e308, 1e308], "time_s", {}, "too far apart"),
        (np.zeros(100), "time_s", {}, "too few different times"),
        ([*np.arange(100) / 100, 1.7e9], "time_s", {}, "jumps by over an hour at line 102"),
        (np.cumsum(np.repeat([0.01, 0.012], 3000)), "time_s", {}, "no one rate"),
        (["10:00:01", "soon"], "time", {}, "Line 3 .* 'soon' is not a time"),
        ([], "time_s", {}, "no samples"),
    ],
)
def test_doubtful_times_get_a_message_not_a_guess(tmp_path, times, name, options, cause):
    with pytest.raises(BadInput, match=cause):
        timed(tmp_path, times, name, **options)


def test_every_second_row_lost_never_doubles_the_pulse(cli, tmp_path):
    red, ir = counts(60, 100, pulse_bpm=75)
    rows = [f"{n / 100},{red[n]},{ir[n]}" for n in range(6000) if n < 1000 or n % 2]
    outcome = cli("analyze", written(tmp_path, "time_s,red,ir", rows), "--json")
    assert "no one rate" in outcome.err or outcome.json["pulse_bpm"] == pytest.approx(75, abs=2)


@pytest.mark.parametrize("clipped_share", [0.1, 0.5])
def test_red_that_is_cut_off_at_any_level_gives_no_spo2(cli, tmp_path, clipped_share):
    red, ir = counts(30, spo2_pct=82)
    rows = map("{},{}".format, np.minimum(red, np.quantile(red, 1 - clipped_share)), ir)
    result = cli(
        "analyze", written(tmp_path, "red,ir", rows), "--rate", 75, "--curve", "an6845", "--json"
    ).json
    assert (result["spo2_pct"], result["reason"]) == (None, "too_bright")


def test_one_processed_channel_gives_a_pulse_and_no_spo2(cli, tmp_path):
    path = written(tmp_path, "PPG", map(str, -counts(20)[1]))
    result = cli("analyze", path, "--rate", 75, "--curve", "an6845", "--json").json
    assert (round(result["pulse_bpm"]), result["spo2_pct"], result["reason"]) == (110, None, "one_channel")


@pytest.mark.parametrize(
    ("content", "args", "cause"),
    [
        (None, [], "no such file"),
        ("", [], "is empty"),
        ("a,b\n1,2\n", ["--rate", 50], "needs columns called red and ir"),
        ("red,ir\n1,\n", ["--rate", 50], "'ir' of wave.csv is empty"),
        ("red,ir\n-40,-70\n40,70\n", ["--rate", 50], "not raw counts"),
        ("red,ir\n9000,9000\n9100,9100\n", ["--rate", 50], "the same numbers"),
        ("red,ir\n9000,9000\nNA,NA\n9100,9100\n", ["--rate", 50], "the same numbers"),
        ("red,ir\n1,2\n", ["--rate", 50, "--curve", "mine"], "an6845"),
        ("red,ir\n1,2\n", ["--rate", 50, "--plot", "wave.csv"], ".png"),
    ],
)
def test_bad_input_gets_one_sentence_and_status_2(cli, tmp_path, content, args, cause):
    path = tmp_path / "wave.csv" if content is None else written(tmp_path, content, [])
    outcome = cli("analyze", path, *args)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err


@pytest.mark.parametrize(("seconds", "state"), [(0.02, {}), (12, {"finger": False}), (600, {})])
def test_any_recording_can_be_plotted(cli, tmp_path, seconds, state):
    path = written(
        tmp_path, "red,ir", (f"{red},{ir}" for red, ir in zip(*counts(seconds, **state), strict=True))
    )
    path = path.rename(tmp_path / "$\\frac{$ 子.csv")
    assert cli("analyze", path, "--rate", 75, "--plot", tmp_path / "plot.png").status == 0
    pixels = imread(tmp_path / "plot.png")[150:, :, :3]
    green = np.isclose(pixels, [0, 0.62, 0.45], atol=0.05).all(axis=2).sum()
    assert (green > 1000) == (seconds == 600)


@pytest.mark.parametrize(
    ("name", "spo2_pct", "pulse_bpm", "words"),
    [
        ("offset_step_reassuring", 76, 84, "no SpO2 after that"),
        ("unmasked_bits", None, 84, "too small a share"),
        ("swapped", 44.7, 84, "may be swapped"),
        ("volts", 95.8, 84, "95% range"),
        ("red_zero", None, 84, "red light is dark"),
        ("raw_as_ppg", None, None, "upside down"),
    ],
)
def test_a_faulty_log_gives_the_right_number_or_the_cause(cli, name, spo2_pct, pulse_bpm, words):
    command = "analyze", shared(f"cases/{name}.csv"), "--curve", "an6845"
    result = cli(*command, "--json").json
    assert result["spo2_pct"] == pytest.approx(spo2_pct, abs=0.5)
    assert result["pulse_bpm"] == pytest.approx(pulse_bpm, abs=1)
    assert words in cli(*command).out


def test_too_few_samples_a_second_is_named_as_the_cause(cli):
    outcome = cli("analyze", shared("cases/nine_hz.csv"))
    assert outcome.status == 2
    assert "9.3 samples a second, which is too slow" in outcome.err
