"""Train the signal's networks again: `python3 run.py train FOLDER [STAGE...]`.

FOLDER holds `icu` and `icu_tachycardia`. The stages are pulse, confidence and rhythms; with none, all run.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from oxitriage_signal.networks import SHIPPED_WEIGHTS, WEIGHTS_VERSION, Weights, load_weights
from oxitriage_signal.rhythms import SHIPPED_RHYTHM_WEIGHTS
from oxitriage_training import fitting
from oxitriage_training.clips import FOR_BEATS, FOR_CONFIDENCE, FOR_RATES, clips
from oxitriage_training.pulses import at_upstrokes
from oxitriage_training.recordings import FOLDS, HELD_OUT, TRAINING_SETS, Recording, read_set, split_shapes
from oxitriage_training.rhythm_fitting import fit_rhythms, rhythm_examples

# The shipped weights learn from everybody, and each fold's from everybody else.
PATHS: dict[int | None, Path] = {fold: HELD_OUT / f"fold{fold}.npz" for fold in range(FOLDS)}
PATHS[None] = SHIPPED_WEIGHTS


def train_pulse(folder: Path) -> None:
    recordings = _with_beats(folder)
    examples = fitting.beat_examples(islice(clips(np.random.default_rng(0), recordings, FOR_BEATS), 36_000))
    beats = _for_each_fold(partial(fitting.fit_beats, examples, steps=28_000))
    examples = fitting.rate_examples(
        islice(clips(np.random.default_rng(1), recordings, FOR_RATES), 14_000), beats
    )
    for fold, rates in _for_each_fold(partial(fitting.fit_rates, examples, steps=14_000)).items():
        _save(PATHS[fold], {**beats[fold], **rates})


def train_confidence(folder: Path) -> None:
    weights = {fold: load_weights(path) for fold, path in PATHS.items()}
    made = islice(clips(np.random.default_rng(2), _with_beats(folder), FOR_CONFIDENCE), 14_000)
    examples = fitting.confidence_examples(made, weights)
    for fold, fitted in _for_each_fold(partial(fitting.fit_confidence, examples, steps=4_000)).items():
        _save(PATHS[fold], {**weights[fold], **fitted})


def train_rhythms(folder: Path) -> None:
    # The second set has many irregular and flat recordings, so the first counts three times.
    recordings = 3 * split_shapes(folder / "icu")[1] + read_set(folder / "icu_tachycardia")
    with TemporaryDirectory() as scratch:
        examples = rhythm_examples(np.random.default_rng(3), recordings, Path(scratch), clips=60_000)
        _save(SHIPPED_RHYTHM_WEIGHTS, fit_rhythms(examples, steps=30_000))


def _with_beats(folder: Path) -> list[Recording]:
    return [at_upstrokes(recording) for name in TRAINING_SETS for recording in read_set(folder / name)]


def _for_each_fold(fit: Callable[[int | None], Weights]) -> dict[int | None, Weights]:
    with ThreadPoolExecutor() as threads:
        return dict(zip(PATHS, threads.map(fit, PATHS), strict=True))


def _save(path: Path, weights: Weights) -> None:
    np.savez(
        path, version=WEIGHTS_VERSION, **{name: array.astype(np.float16) for name, array in weights.items()}
    )


STAGES = {"pulse": train_pulse, "confidence": train_confidence, "rhythms": train_rhythms}

match sys.argv[1:]:
    case [given, *stages] if set(stages) <= set(STAGES) and all(
        Path(given, name).is_dir() for name in TRAINING_SETS
    ):
        for stage in stages or STAGES:
            STAGES[stage](Path(given))
    case _:
        sys.exit(__doc__)
