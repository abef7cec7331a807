"""Readings from weights that never saw the person being read."""

import numpy as np

from oxitriage_signal import Monitor
from oxitriage_signal.networks import load_weights
from oxitriage_training.recordings import HELD_OUT, RATE_HZ, TRAINING_SETS, read_set
from tests.shared import shared


def unseen_monitor(fold, **arguments):
    """With no fold it has the shipped weights."""
    weights = None if fold is None else load_weights(HELD_OUT / f"fold{fold}.npz")
    return Monitor(rate_hz=RATE_HZ, weights=weights, **arguments)


def read_unseen(name, *, speed=1, every=1):
    """Each recording of a set with our readings. Sets that are never trained on get the shipped weights."""
    for recording in read_set(shared(f"ppg/{name}"), speed=speed)[::every]:
        yield (
            recording,
            unseen_monitor(recording.fold if name in TRAINING_SETS else None).feed(pleth=recording.pleth),
        )


def scored_seconds(recording, readings):
    """The true rate for each second from the tenth that has one, and which seconds those are."""
    truth = recording.true_rate_bpm(readings.t_s)
    scored = (readings.t_s >= 10) & np.isfinite(truth)
    return truth[scored], scored


def is_wrong(truth_bpm, rate_bpm):
    return abs(rate_bpm - truth_bpm) > np.maximum(5, 0.05 * truth_bpm)
