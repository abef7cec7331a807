"""A recording's samples, and its readings second by second, as CSV for other programs."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oxitriage.measuring.oximetry import rounded_down
from oxitriage.measuring.waveform import Waveform
from oxitriage_signal import Readings

_DECIMALS = {"pulse_bpm": 1, "ratio": 4, "sqi": 0, "perfusion_pct": 2}
_BATCH_ROWS = 100_000


def samples_csv(waveform: Waveform, rate_hz: float) -> Iterator[str]:
    """A missing sample is a row with blanks.

    `led_step` marks the first sample after an LED current change.
    """
    sample_index = np.arange(len(waveform))
    times = {"time_s": np.round(sample_index / rate_hz, 6)}
    return _csv(
        pl.DataFrame(times | waveform.channels).with_columns(
            led_step=np.isin(sample_index, waveform.steps) * 1
        )
    )


def readings_csv(readings: Readings) -> Iterator[str]:
    columns = {"time_s": readings.t_s, "spo2_pct": rounded_down(readings.spo2_pct)}
    columns |= {
        name: getattr(readings, name).astype(float).round(decimals) for name, decimals in _DECIMALS.items()
    }
    reasons = pl.Series([reason and str(reason) for reason in readings.reason], dtype=pl.String)
    return _csv(pl.DataFrame(columns).with_columns(reason=reasons))


def _csv(table: pl.DataFrame) -> Iterator[str]:
    yield table.clear().write_csv()
    for rows in table.iter_slices(_BATCH_ROWS):
        yield rows.fill_nan(None).write_csv(include_header=False, float_scientific=False)
