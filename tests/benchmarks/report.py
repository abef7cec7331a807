"""Timing and tables for the benchmarks."""

import time
from itertools import chain


def best_times(*jobs, repeats=5):
    """Each job's shortest time in seconds. The jobs are interleaved, so that load slows them alike."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
