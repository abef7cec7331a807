"""The chance that a counted pulse rate is right, learned from seconds whose true rate is known.

It is what tells footsteps from a pulse in one channel: their harmonics are stronger than their fundamental.
"""

import numpy as np

from oxitriage_signal.arrays import Floats
from oxitriage_signal.evidence import HARMONICS
from oxitriage_signal.networks import Weights, confidence_logits
from oxitriage_signal.pulse import Pulse
from oxitriage_signal.shape import Shape
from oxitriage_signal.windows import WINDOW_S, Windows

FEATURES = 13 + HARMONICS


def confidence_features(windows: Windows, pulse: Pulse, shape: Shape) -> Floats:
    near_one = {
        "belief": pulse.belief,
        "lasting belief": pulse.lasting_belief,
        "presence": pulse.presence,
        "match": 0.99 * shape.match,
        "recent match": 0.99 * shape.recent_match,
        "steadiness": 0.999 - pulse.change,
        "agreement with the count": 0.999 - abs(pulse.counted_share - 1),
    }
    plain = {
        "skew": shape.skew,
        "recent skew": shape.recent_skew,
        "rate": np.log(pulse.rate_bpm / 100 + 0.1),
        "filled": windows.filled_s / WINDOW_S,
        "holes": 4 * (1 - windows.known_share),
        "loudest second": np.log1p(windows.loudness.max(axis=1) / windows.typical_loudness),
    }
    shortfalls = np.log(1.0001 - np.array([*near_one.values()]).clip(0, 1)) / 3
    return np.concatenate(
        [shortfalls.T, np.array([*plain.values()]).T, pulse.harmonics], axis=1, dtype=np.float32
    )


def rate_confidence(weights: Weights, windows: Windows, pulse: Pulse, shape: Shape) -> Floats:
    logits = confidence_logits(weights, confidence_features(windows, pulse, shape))
    confidence: Floats = (1 + np.tanh(logits / 2)) / 2
    return confidence
