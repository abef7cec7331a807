"""WFDB records and EDF files, through their libraries."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oxitriage.errors import BadInput
from oxitriage.files.tables.header import distinct
from oxitriage.recordings.timing import Floats

WFDB_HEADER = ".hea"
_LED_STEP = re.compile(r"led_step at sample (\d+)")  # As `export waveforms` writes it.


@dataclass(frozen=True)
class SignalFile:
    names: Sequence[str]
    read: Callable[[int], tuple[float, Floats]]
    """A signal's rate and its physical values, by its position."""
    steps: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()


@contextmanager
def _reading(path: Path, file_format: str) -> Iterator[list[warnings.WarningMessage]]:
    """The libraries raise many kinds of error for a damaged file."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield caught
    except (BadInput, OSError, MemoryError):
        raise
    except Exception:
        raise BadInput(f"{path.name} is damaged, or is not a whole {file_format}.") from None


def _open_wfdb(path: Path, max_samples: int) -> SignalFile:
    import wfdb

    record = str(path.absolute().with_suffix(""))
    with _reading(path, "WFDB record"):
        header = wfdb.rdheader(record, rd_segments=True)
        names = distinct([name or f"signal {number}" for number, name in enumerate(header.sig_name, 1)])
    if (header.sig_len or 0) > max_samples:
        raise BadInput(f"{path.name} has more than {max_samples:,} samples: split it.")

    def read(index: int) -> tuple[float, Floats]:
        with _reading(path, "WFDB record"):
            signal = wfdb.rdrecord(record, channels=[index], smooth_frames=False)
            return float(signal.fs * signal.samps_per_frame[0]), signal.e_p_signal[0]

    steps = (int(step[1]) for step in map(_LED_STEP.match, header.comments or ()) if step)
    return SignalFile(names, read, tuple(steps))


def _open_edf(path: Path) -> SignalFile:
    import edfio

    with _reading(path, "EDF file") as caught:
        edf = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path)
        if not edf.is_continuous:
            raise BadInput(f"{path.name} is an EDF+D file with pauses: save each unbroken part by itself.")
        signals = edf.signals

    def read(index: int) -> tuple[float, Floats]:
        # edfio warns, and gives raw values, where a signal's scale is invalid.
        with _reading(path, "EDF file"), warnings.catch_warnings(action="error"):
            return float(signals[index].sampling_frequency), signals[index].data

    notes = ["The file's length disagrees with its header: its whole records were read."] if caught else []
    names = distinct([signal.label for signal in signals])
    return SignalFile(names, read, notes=tuple(notes))


def open_signal_file(path: Path, max_samples: int) -> SignalFile | None:
    """None if the file's name is not that of either format."""
    suffix = path.suffix.lower()
    if suffix in (".edf", ".bdf"):
        return _open_edf(path)
    if suffix == WFDB_HEADER or (suffix in (".dat", ".mat") and path.with_suffix(WFDB_HEADER).is_file()):
        return _open_wfdb(path, max_samples)
    return None
