"""Medicines that a worker has run out of. This is her own report, so it needs no statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

STOCK_DAYS = 56


@dataclass(frozen=True)
class StockOut:
    worker: int
    medicine: str
    days: int
    """The children who went without were seen in the last so many days."""
    children: int


def stock_outs(visits: Iterable[tuple[int, int, Iterable[str], Iterable[str]]]) -> list[StockOut]:
    """From each visit's age in days, worker, medicines given and medicines lacking, oldest first.

    A stock-out ends when she gives that medicine again.
    """
    lacked: dict[tuple[int, str], list[int]] = {}
    for days_ago, worker, given, lacking in visits:
        for medicine in given:
            lacked.pop((worker, medicine), None)
        for medicine in lacking:
            lacked.setdefault((worker, medicine), []).append(days_ago)
    return [
        StockOut(*key, max(days) + 1, len(days)) for key, days in lacked.items() if min(days) < STOCK_DAYS
    ]
