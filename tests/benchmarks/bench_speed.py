"""How fast `analyze` is beside NeuroKit2 and HeartPy, how much memory it works in, and how soon it reads."""

import tracemalloc
from functools import partial

import numpy as np

from oxitriage_signal import Monitor, analyze
from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.known_ratios import Condition, donors, light
from tests.benchmarks.peers import peer_beats_s
from tests.benchmarks.report import best_times, print_table
from tests.benchmarks.targets import at_least, at_most

FLAT = 1.5  # For an input 720 times as long.


def signals(minutes):
    """A real pleth of that length, and red and infrared made from it."""
    pleth = np.resize(
        np.concatenate([donor.pleth / donor.pleth.std() for donor in donors()]), minutes * 60 * RATE_HZ
    )
    return pleth, light(np.random.default_rng(0), (0.005 * (pleth - pleth.mean()), 0.6))


def working_memory_mb(minutes):
    """The peak beyond the input and the result."""
    counts = signals(minutes)[1]
    tracemalloc.start()
    readings = analyze(rate_hz=RATE_HZ, curve="an6845", **counts)
    result, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(readings) == 60 * minutes
    return (peak - result) / 1e6


def live(counts):
    monitor = Monitor(rate_hz=RATE_HZ, curve="an6845")
    for start in range(0, len(counts["ir"]), 15):
        monitor.feed(**{name: channel[start : start + 15] for name, channel in counts.items()})


def first_readings_s():
    random = np.random.default_rng(0)
    for donor in donors():
        readings = analyze(rate_hz=RATE_HZ, curve="an6845", **Condition().child(random, donor, 20)[1])
        yield readings.t_s[np.isfinite(readings.spo2_pct + readings.pulse_bpm)].min(initial=np.inf)


def main():
    import neurokit2

    rows, figures = [], []
    for minutes in (1, 8, 80):
        pleth, counts = signals(minutes)
        *peers, ours, with_spo2 = best_times(
            partial(neurokit2.ppg_process, pleth, sampling_rate=RATE_HZ),
            partial(peer_beats_s, "HeartPy", pleth, RATE_HZ),
            partial(peer_beats_s, "NeuroKit2 elgendi", pleth, RATE_HZ),
            partial(analyze, rate_hz=RATE_HZ, pleth=pleth),
            partial(analyze, rate_hz=RATE_HZ, curve="an6845", **counts),
            repeats=3 if minutes > 8 else 7,
        )
        rows.append(
            [minutes, *(f"{taken / ours:.2f}x" for taken in (*peers, with_spo2)), f"{1000 * ours:.0f} ms"]
        )
        what = f"`analyze`, {minutes} min: faster"
        figures += [
            at_least(what, peers[0] / ours, "{:.1f}x", 5, 10, "`neurokit2.ppg_process`"),
            at_least(what, peers[1] / ours, "{:.1f}x", 1, 2, "HeartPy, band-passed"),
        ]
    header = [
        "Minutes",
        "`neurokit2.ppg_process`",
        "HeartPy",
        "NeuroKit2's peaks alone",
        "Ours with SpO2",
        "Ours",
    ]
    print_table("Time over that of `analyze` on the same pleth", header, rows)

    memory_mb = [working_memory_mb(minutes) for minutes in (1, 60, 720)]
    first_s = list(first_readings_s())
    live_ms = best_times(partial(live, signals(1)[1]))[0] / 60 * 1000
    rows = [
        ["Working memory for 1 minute / 1 hour / 12 hours", "{:.1f} / {:.1f} / {:.1f} MB".format(*memory_mb)],
        ["Live, a second of signal in five chunks", f"{live_ms:.1f} ms"],
        ["Children read within 5 s, on a clean signal", f"{sum(s <= 5 for s in first_s)} of {len(first_s)}"],
    ]
    print_table("Memory and delay", ["What", "oxitriage"], rows)
    return [
        *figures,
        at_most("Working memory, 12 hours over 1 minute", memory_mb[-1] / memory_mb[0], "{:.1f}x", FLAT),
        at_most("First reading on a clean signal, median", np.median(first_s), "{:.0f} s", 5, 3),
    ]
