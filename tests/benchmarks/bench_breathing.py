"""Breathing rate: from imperfect taps on real breaths, and from the pulse wave beside NeuroKit2."""

import json
import warnings

import numpy as np

from oxitriage_signal import count_rate, tap_rate
from oxitriage_signal.breathing import SPAN_S, breathing_rate
from oxitriage_signal.taps import MOST_TAPS, STEADY_TAPS
from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.held_out import read_unseen
from tests.benchmarks.report import print_table
from tests.shared import shared

# The scatter of each tap in seconds, the share of breaths missed, and the share tapped twice.
TAPPERS = {
    "exact": (0, 0, 0),
    "jitter of 0.1 s": (0.1, 0, 0),
    "jitter, 1 in 10 missed": (0.1, 0.1, 0),
    "jitter, 1 in 10 doubled": (0.1, 0, 0.1),
    "jitter, missed and doubled": (0.1, 0.1, 0.1),
}


def tapped(random, breaths_s, jitter_s, missed, doubled):
    taps = (breaths_s + random.normal(0, jitter_s, len(breaths_s)))[random.random(len(breaths_s)) >= missed]
    again = taps[random.random(len(taps)) < doubled]
    return np.sort(np.concatenate([taps, again + random.uniform(0.1, 0.3, len(again))]))


def tapping(tapper, tries=40):
    """Rows of (truth, result) for the quick method and the count. The truth is of the tapped span."""
    random, quick, counted = np.random.default_rng(0), [], []
    for record in json.loads(shared("clinical/taps/breaths.json").read_text())["records"]:
        breaths_s = np.array(record["breath_seconds"])
        for start_s in random.uniform(0, 55, tries):
            breaths = breaths_s[breaths_s >= start_s] - start_s
            taps = tapped(random, breaths, *tapper)
            counted.append([(breaths < 60).sum(), count_rate(taps, elapsed_s=60).breaths_per_min])
            rate = tap_rate(taps).breaths_per_min
            truth = np.nan
            if rate:
                end = next(n for n in range(MOST_TAPS + 1) if tap_rate(taps[:n]).breaths_per_min)
                during = (breaths > taps[end - STEADY_TAPS] - 0.5) & (breaths < taps[end - 1] + 0.5)
                truth = 60 / np.median(np.diff(breaths[during]))
            quick.append([truth, rate])
    return np.array(quick, float).T, np.array(counted, float).T


def summary(truth, rate):
    """The share given, the share of those more than 4 a minute or 15% out, and their mean error."""
    given = np.isfinite(rate)
    error = abs(rate - truth)[given]
    return 100 * given.mean(), 100 * np.mean(error > np.maximum(4, 0.15 * truth[given])), error.mean()


def cell(truth, rate):
    return "{:.0f}% / {:.1f}% / {:.1f}".format(*summary(truth, rate))


def peer_breaths_s(pleth):
    import neurokit2

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peaks = neurokit2.ppg_findpeaks(neurokit2.ppg_clean(pleth, RATE_HZ), RATE_HZ)["PPG_Peaks"]
        wave = neurokit2.ecg_rsp(neurokit2.signal_rate(peaks, RATE_HZ, len(pleth)), RATE_HZ)
        return neurokit2.rsp_findpeaks(wave, RATE_HZ)["RSP_Peaks"] / RATE_HZ


def from_pulse(speed, every=1, peer=peer_breaths_s):
    """Rows of the true rate, ours and the peer's, for each 32 s in which the two annotators agree."""
    rows = []
    for recording, readings in read_unseen("icu", speed=speed, every=every):
        with np.load(shared(f"ppg/icu/{recording.name}.npz")) as stored:
            breaths = [stored["breaths_s"] / speed, stored["breaths2_s"] / speed, peer(recording.pleth)]
        for end_s in range(SPAN_S, len(readings) + 1, SPAN_S):
            spans = [times[(times > end_s - SPAN_S) & (times <= end_s)] for times in breaths]
            first, second, theirs = (60 / np.diff(span).mean() if len(span) > 1 else np.nan for span in spans)
            if abs(first - second) <= 2 * speed:
                mine = (readings.beats_s > end_s - SPAN_S) & (readings.beats_s <= end_s)
                ours = breathing_rate(
                    readings.beats_s[mine], readings.beat_rise[mine], readings.beat_drift[mine]
                )
                rows.append([(first + second) / 2, ours, theirs])
    return np.array(rows, float).T


def main():
    legend = "given / wrong of those / mean error a minute"
    rows = [[name, *(cell(*result) for result in tapping(tapper))] for name, tapper in TAPPERS.items()]
    print_table(f"Tapped breaths: {legend}", ["Tapping", "Five steady taps", "60 s count"], rows)
    rows = []
    for speed in (1, 2, 3):
        truth, ours, theirs = from_pulse(speed)
        name = "`icu`" if speed == 1 else f"`icu@{speed}`"
        rows.append([name, f"{np.median(truth):.0f}", cell(truth, ours), cell(truth, theirs)])
    print_table(
        f"Breathing from the pulse wave: {legend}",
        ["Set", "Median rate", "oxitriage", "NeuroKit2 `ecg_rsp`"],
        rows,
    )
