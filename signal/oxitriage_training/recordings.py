"""Public recordings with an ECG beside the pleth, and which fold each subject belongs to."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Self

import numpy as np
from scipy.signal import resample_poly

from oxitriage_signal.arrays import Floats

RATE_HZ = 75
TRAINING_SETS = ("icu", "icu_tachycardia")
FOLDS = 4
HELD_OUT = Path(__file__).with_name("held_out")


@dataclass(frozen=True)
class Recording:
    name: str
    pleth: Floats  # at RATE_HZ
    beats_s: Floats
    unscored_s: Floats  # (spans, 2): where the reference beats cannot be trusted
    fold: int | None = None
    delay_s: float = 0  # by how much `beats_s` have been moved after the ECG's
    pulse_ends_s: float = np.inf  # when the finger leaves

    def true_rate_bpm(self, t_s: Floats) -> Floats:
        """60 over the mean gap between the reference beats of the last 8 s; NaN where that is not scored."""
        t_s = t_s + self.delay_s
        first = np.searchsorted(self.beats_s, np.maximum(t_s - 8, 0))
        last = np.searchsorted(self.beats_s, t_s, side="right") - 1
        starts, ends = self.unscored_s.T[:, :, None]
        scored = (last - first >= 2) & ~((starts <= t_s) & (ends >= t_s - 8)).any(axis=0)
        rate = np.full(len(t_s), np.nan)
        rate[scored] = (
            60 * (last - first)[scored] / (self.beats_s[last[scored]] - self.beats_s[first[scored]])
        )
        return np.where(rate > 250, np.nan, rate)

    @classmethod
    def read(cls, path: Path, *, speed: int = 1, fold: int | None = None) -> Self:
        with np.load(path) as stored:
            ratio = Fraction(RATE_HZ, round(float(stored["fs"])) * speed)
            pleth = resample_poly(
                stored["ppg"].astype(float), ratio.numerator, ratio.denominator, padtype="line"
            )
            unscored_s = stored["truth_gaps_s"].reshape(-1, 2)
            return cls(path.stem, pleth, stored["beats_s"].astype(float) / speed, unscored_s / speed, fold)


def read_set(folder: Path, *, speed: int = 1) -> list[Recording]:
    paths = sorted(folder.glob("*.npz"))
    return [
        Recording.read(path, speed=speed, fold=fold) for path, fold in zip(paths, _folds(paths), strict=True)
    ]


def split_shapes(folder: Path) -> tuple[list[Recording], list[Recording]]:
    """Every second recording of `icu`, kept to test SpO2 on; and those of the other people, to train on."""
    recordings = read_set(folder)
    tested = {_subject(folder / f"{recording.name}.npz") for recording in recordings[::2]}
    return recordings[::2], [r for r in recordings if _subject(folder / f"{r.name}.npz") not in tested]


def _subject(path: Path) -> str:
    with np.load(path) as stored:
        return str(stored["subject"])


def _folds(paths: list[Path]) -> list[int]:
    """Deal the people out in turn. Records with close numbers may be one person, so stay together."""
    people: dict[str, int] = {}
    folds, previous = [], (-9, "")
    for path in paths:
        person = _subject(path)
        if person.startswith("t"):
            number = int(person[1:4])
            person = previous[1] if number - previous[0] <= 2 else person
            previous = (number, person)
        folds.append(people.setdefault(person, len(people)) % FOLDS)
    return folds
