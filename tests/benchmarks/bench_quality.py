"""Whether the quality index means something: against the pulse's error, and against people's labels."""

import warnings
from itertools import pairwise

import numpy as np
from scipy.stats import mannwhitneyu

from oxitriage_signal import analyze
from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.bench_pulse import SETS
from tests.benchmarks.held_out import is_wrong, read_unseen, scored_seconds
from tests.benchmarks.report import print_table
from tests.shared import shared

BANDS = (0, 50, 60, 70, 80, 90, 101)
PEER_MEASURES = ("templatematch", "dissimilarity", "ho2025", "skewness", "kurtosis", "entropy")


def error_by_quality(targets, every=1):
    """For each band of the index: the pulse readings in it, the share that is wrong, and their mean error."""
    parts = []
    for target in targets:
        for recording, readings in read_unseen(target.folder, speed=target.speed, every=every):
            truth, scored = scored_seconds(recording, readings)
            parts.append([truth, readings.pulse_bpm[scored], readings.sqi[scored]])
    truth, rate, sqi = np.hstack(parts)
    bands = [np.isfinite(rate) & (sqi >= low) & (sqi < high) for low, high in pairwise(BANDS)]
    return [
        (band.sum(), 100 * is_wrong(truth, rate)[band].mean(), abs(truth - rate)[band].mean())
        for band in bands
    ]


def peer_qualities(pleth, rate_hz):
    """Each of NeuroKit2's measures for every sample; NaN where it gives up."""
    import neurokit2

    qualities = np.full((len(PEER_MEASURES), len(pleth)), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        clean = neurokit2.ppg_clean(pleth, rate_hz)
        for row, method in zip(qualities, PEER_MEASURES, strict=True):
            try:
                row[:] = neurokit2.ppg_quality(clean, sampling_rate=rate_hz, method=method)
            except (IndexError, ValueError):
                continue
    qualities[PEER_MEASURES.index("dissimilarity")] = abs(qualities[PEER_MEASURES.index("dissimilarity")])
    return qualities


def camera_clips():
    """For each clip: whether the experts called it good, our index at its end, and the peer's means."""
    for path in sorted(shared("ppg/camera_quality").glob("*.npz")):
        with np.load(path) as stored:
            pleth, rate_hz, good = stored["ppg"].astype(float), int(stored["fs"]), stored["quality"] == 1
        yield (
            good,
            analyze(rate_hz=rate_hz, pleth=pleth).sqi[-1],
            *peer_qualities(pleth, rate_hz).mean(axis=1),
        )


def running_windows():
    """The same for each labelled 8 s of running, which is good if under half of it is marked as artefact."""
    for recording, readings in read_unseen("running"):
        with np.load(shared(f"ppg/running/{recording.name}.npz")) as stored:
            artefacts_s, (first_s, last_s) = stored["artifacts_s"], stored["labelled_s"][0]
        theirs = peer_qualities(recording.pleth, RATE_HZ)
        for end_s in range(int(first_s) + 8, min(int(last_s), len(readings)) + 1):
            spoiled_s = np.diff(artefacts_s.clip(end_s - 8, end_s)).sum()
            window = theirs[:, (end_s - 8) * RATE_HZ : end_s * RATE_HZ]
            yield spoiled_s < 4, readings.sqi[end_s - 1], *window.mean(axis=1)


def auc(good, quality):
    quality = np.nan_to_num(quality, nan=np.nanmin(quality, initial=0) - 1)
    return mannwhitneyu(quality[good], quality[~good]).statistic / (good.sum() * (~good).sum())


def main():
    rows = [
        [f"{low}-{high - 1}", f"{count:,}", f"{wrong:.2f}%", f"{error:.2f}"]
        for (low, high), (count, wrong, error) in zip(
            pairwise(BANDS), error_by_quality(target for target in SETS.values() if target.must), strict=True
        )
    ]
    print_table(
        "Pulse error by quality, over the sets with a target for loss",
        ["Quality", "Readings", "Wrong", "Mean error, beats/min"],
        rows,
    )

    rows = []
    for name, labelled in (("camera_quality", camera_clips()), ("running", running_windows())):
        good, ours, *theirs = np.array(list(labelled), float).T
        # A peer's measure is taken in whichever direction suits it.
        peers = [max(area := auc(good == 1, quality), 1 - area) for quality in theirs]
        rows.append([f"`{name}`", f"**{auc(good == 1, ours):.2f}**", *(f"{area:.2f}" for area in peers)])
    print_table(
        "AUC against people's labels, beside NeuroKit2's measures", ["Set", "oxitriage", *PEER_MEASURES], rows
    )
