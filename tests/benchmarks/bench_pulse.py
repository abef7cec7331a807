"""Pulse rate on real recordings, beside each peer at the strictness that suits it best."""

from typing import NamedTuple

import numpy as np

from oxitriage_training.recordings import RATE_HZ
from tests.benchmarks.held_out import is_wrong, read_unseen, scored_seconds
from tests.benchmarks.peers import PULSE_PEERS, STRICTNESS, peer_beats_s, peer_rates
from tests.benchmarks.report import print_table
from tests.benchmarks.targets import at_most, under


class Target(NamedTuple):
    folder: str
    speed: int
    must: float | None  # the loss
    goal: float | None
    most_wrong_pct: float
    goal_wrong_pct: float | None = None


SETS = {
    "icu": Target("icu", 1, 1.5, 1.0, 1),
    "icu@2": Target("icu", 2, 1.5, 0.8, 1),
    "icu_tachycardia": Target("icu_tachycardia", 1, 12.5, 8.7, 3),
    "running": Target("running", 1, 10, 5, 3),
    "walking": Target("walking", 1, None, None, 10, 3),
}


class Score(NamedTuple):
    loss: float
    wrong_pct: float
    blank_pct: float


def score(truth_bpm, rate_bpm):
    wrong, blank = 100 * is_wrong(truth_bpm, rate_bpm).mean(), 100 * np.isnan(rate_bpm).mean()
    return Score(wrong + blank / 4, wrong, blank)


def compare(target, peers=PULSE_PEERS, every=1):
    """Rows of the truth, our rate, then each peer's rate and unevenness, for every scored second."""
    parts = []
    for recording, readings in read_unseen(target.folder, speed=target.speed, every=every):
        truth, scored = scored_seconds(recording, readings)
        theirs = [
            peer_rates(peer_beats_s(peer, recording.pleth, RATE_HZ), readings.t_s[scored]) for peer in peers
        ]
        parts.append(np.vstack([truth, readings.pulse_bpm[scored], *theirs]))
    return np.hstack(parts)


def main():
    rows, figures = [], []
    for name, target in SETS.items():
        truth, rates, *theirs = compare(target)
        ours = score(truth, rates)
        best, peer, strictness = min(
            (score(truth, np.where(unevenness <= strictness, rate, np.nan)).loss, peer, strictness)
            for peer, rate, unevenness in zip(PULSE_PEERS, theirs[::2], theirs[1::2], strict=True)
            for strictness in STRICTNESS
        )
        half_or_double = ~is_wrong(truth, 2 * rates) | ~is_wrong(truth, rates / 2)
        confused = (half_or_double & np.isfinite(rates)).sum()
        rows.append([f"`{name}`", f"{ours.blank_pct:.1f}%", f"{confused} of {len(truth):,}"])
        tuned = f"{best:.2f} ({peer}, g {strictness})"
        default = f"{score(truth, theirs[0]).wrong_pct:.1f}% (NeuroKit2's default)"
        if target.must:
            figures.append(
                at_most(f"Pulse, `{name}`: loss", ours.loss, "{:.2f}", target.must, target.goal, tuned)
            )
        bars = target.most_wrong_pct, target.goal_wrong_pct
        figures.append(under(f"Pulse, `{name}`: wrong", ours.wrong_pct, "{:.2f}%", *bars, default))
    print_table("Pulse rate", ["Set", "Blank", "Seconds at half or double the rate"], rows)
    return figures
