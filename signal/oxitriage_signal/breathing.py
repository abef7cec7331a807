"""Breathing rate from the beats, only ever to question a tapped rate.

Breathing moves the wave's baseline, the size of each beat and the gap before it. Their spectra are added, and
a rate is given only where one peak stands clear. The constants were chosen on the BIDMC recordings.
"""

import numpy as np

from oxitriage_signal.arrays import TINY, Floats, median

SPAN_S = 32
_SHORTEST_S = 6
_STRICTEST_S = 16  # A shorter span needs a clearer peak, down to this one.
_OCTAVE = 40
_RATES_PER_MIN = 6 * 2 ** (np.arange(163) / _OCTAVE)  # Up to 100.
_WOBBLE = np.exp(-0.5 * (np.arange(-12, 13) / 3) ** 2)  # Breathing is uneven by about 5%.
_SHARES = np.array([0.6, 0.15, 0.25])  # Of baseline, size and gap.
_CLEAR = 0.16  # By how much the peak must top all others, as a share of the power.


def breathing_rate(beats_s: Floats, rise: Floats, drift: Floats) -> float | None:
    """Breaths a minute over the last 32 s of beats, or None where they show no clear rhythm."""
    recent = beats_s > beats_s[-1:] - SPAN_S
    if recent.sum() < 12:
        return None
    gap_s = np.diff(beats_s[recent])
    usual_s = float(median(gap_s))
    regular = abs(gap_s / usual_s - 1) < 0.3  # A missed or early beat says nothing of breathing.
    span_s = regular.sum() * usual_s
    if span_s < _SHORTEST_S:
        return None

    changes = np.stack([drift[recent][1:], np.diff(rise[recent]), np.diff(gap_s, prepend=usual_s)])
    changes -= median(changes)[:, None]
    limit = 4 * median(abs(changes))[:, None]
    changes = changes.clip(-limit, limit) * (regular & np.roll(regular, 1))
    changes -= changes.mean(axis=1, keepdims=True)

    turn = 2 * np.pi * _RATES_PER_MIN / 60
    power = abs(changes @ np.exp(-1j * np.outer(beats_s[recent][1:], turn))) ** 2 * _RATES_PER_MIN
    # Changes from beat to beat stress fast rhythms, so undo some of that. A breath needs two beats to show.
    power *= (turn * usual_s < np.pi) / (1.09 - 0.6 * np.cos(turn * usual_s))
    score = np.convolve(_SHARES @ (power / (power.sum(axis=1, keepdims=True) + TINY)), _WOBBLE, "same")
    score[:-_OCTAVE] += 1.5 * np.minimum(score[:-_OCTAVE], score[_OCTAVE:])  # A breath is no pure tone.

    rate = _RATES_PER_MIN[score.argmax()]
    lead = score.max() - score[abs(np.log(_RATES_PER_MIN / rate)) > 0.25].max()
    return float(rate) if lead > _CLEAR * np.sqrt(SPAN_S / max(span_s, _STRICTEST_S)) else None


def needs_recount(tapped_per_min: float | None, from_pulse_per_min: float | None) -> bool:
    """Whether the two rates differ by more than 5 a minute and a fifth. The tapped rate always stands."""
    if tapped_per_min is None or from_pulse_per_min is None:
        return False
    return abs(tapped_per_min - from_pulse_per_min) > max(5, 0.2 * from_pulse_per_min)
