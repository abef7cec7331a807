"""Whether two columns that give one measurement in different units agree."""

import numpy as np
import polars as pl

from oxitriage.files.tables import Table
from oxitriage.study.cohorts.cells import read_cells
from oxitriage.study.cohorts.columns import Binding
from oxitriage_models import units
from oxitriage_models.cohort import Column, Mask

_CALENDAR_SLACK = 0.02  # A month of 30 days is 1.4% shorter than ours.


def _unit_size(binding: Binding) -> float:
    """The size of the column's unit, in the field's unit."""
    zero, one = (units.convert(value, given=binding.unit, wanted=binding.field.unit) for value in (0, 1))
    return float(one - zero)


def _resolution(values: Column, binding: Binding) -> Column:
    """The precision to which each value was written, in the field's unit."""
    written = units.convert(values, given=binding.field.unit, wanted=binding.unit)
    is_exact = [np.isclose(written, written.round(decimals), rtol=0) for decimals in (0, 1)]
    step: Column = np.select(is_exact, [1, 0.1], 0.01)
    return _unit_size(binding) * step


def _differ(coarse: Binding, large: Column, fine: Binding, small: Column) -> Mask:
    gap, step = abs(large - small), np.maximum(_resolution(large, coarse), _resolution(small, fine))
    if "days" not in units.alternatives(coarse.unit):
        return gap > 0.5001 * step
    # An age may be rounded or in completed units. But "1 year" beside "8 months" probably means 20 months.
    size = _unit_size(coarse)
    is_remainder = (large >= 0.9999 * size) & (small < (1 - _CALENDAR_SLACK) * size)
    differs: Mask = is_remainder | (
        gap >= 0.9999 * step + _CALENDAR_SLACK * large * (size > _unit_size(fine))
    )
    return differs


def disagreeing(table: Table, first: Binding, second: Binding, cells: pl.DataFrame) -> Mask:
    """The rows in which `second` differs from `first` by more than rounding, or cannot be read."""
    values, _ = read_cells(table, first, cells[first.column])
    others, is_unread = read_cells(table, second, cells[second.column])
    with np.errstate(over="ignore", invalid="ignore"):
        pair = (
            (first, values, second, others)
            if _unit_size(first) > _unit_size(second)
            else (second, others, first, values)
        )
        differs = _differ(*pair)
    return differs if is_unread is None else differs | (is_unread.to_numpy() & ~np.isnan(values))
