"""Simulated children, visits and programmes, for the demo, the tests and the benchmarks."""

from oxitriage.hub.simulation.clinic import SimulatedClinic, SimulatedWorker, record

__all__ = ["SimulatedClinic", "SimulatedWorker", "record"]
