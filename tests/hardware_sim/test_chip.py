"""The virtual MAX30102 against the datasheet's rules, by register and with no driver."""

import numpy as np
import pytest

from oxitriage_sim.child import Light
from oxitriage_sim.chip import Chip, Flaws


class Steady:
    def __init__(self, room=lambda t_s: 0 * t_s):
        self.room = room

    def light(self, t_s):
        return Light(np.full_like(t_s, 1e-4), np.full_like(t_s, 2e-4), self.room(t_s))


def running(light=None, flaws=None, fifo=0x00, spo2=0x27):
    """By default: 100 a second, 18 bits, 4096 nA, both LEDs at 10 mA."""
    chip = Chip(light or Steady(), flaws or Flaws(), np.random.default_rng(0))
    for register, value in {0x02: 0xA0, 0x08: fifo, 0x0A: spo2, 0x0C: 50, 0x0D: 50, 0x09: 3}.items():
        chip.write(register, value)
    return chip


def pop(chip, count=1):
    data = chip.read(0x07, 6 * count)
    return np.array([int.from_bytes(data[offset : offset + 3]) for offset in range(0, len(data), 3)]).reshape(
        -1, 2
    )


@pytest.mark.parametrize(("spo2", "pa_per_count"), [(0x07, 7.81), (0x27, 15.63), (0x47, 31.25), (0x67, 62.5)])
def test_a_count_is_the_datasheets_current(spo2, pa_per_count):
    chip = running(spo2=spo2)
    chip.run_until(0.305)
    assert pop(chip, 30).mean(axis=0) * pa_per_count / 1000 == pytest.approx([1000, 2000], rel=0.002)


def test_a_swapped_clone_gives_infrared_first():
    chip = running(flaws=Flaws(swapped=True))
    chip.run_until(0.015)
    assert pop(chip)[0] == pytest.approx([128_000, 64_000], abs=50)


def test_short_pulses_lose_low_bits_and_keep_the_scale():
    chip = running(spo2=0x24)
    chip.run_until(0.305)
    samples = pop(chip, 30)
    assert not (samples % 8).any()
    assert samples.mean(axis=0) == pytest.approx([64_000, 128_000], abs=20)


@pytest.mark.parametrize(("width", "rate_code"), [(0, 6), (1, 5), (2, 4), (3, 3)])
def test_too_high_a_rate_is_silently_lowered(width, rate_code):
    assert running(spo2=0x1C | width).read(0x0A, 1)[0] == rate_code << 2 | width


def test_a_full_fifo_has_equal_pointers_and_counts_losses_to_31_until_a_pop():
    chip = running()
    chip.run_until(0.325)
    assert chip.read(0x00, 7) == bytes([0x81, 0, 0xA0, 0, 0, 0, 0])
    chip.run_until(0.355)
    assert chip.read(0x00, 7) == bytes([0, 0, 0xA0, 0, 0, 3, 0])
    chip.run_until(5)
    assert chip.read(0x05, 1)[0] == 31
    chip.read(0x07, 1)
    assert chip.read(0x04, 3) == bytes([0, 0, 1])


def test_a_burst_that_reaches_the_fifo_pops_a_sample():
    chip = running()
    chip.run_until(0.055)
    chip.read(0x00, 8)
    assert chip.read(0x04, 3) == bytes([5, 0, 1])


def test_a_reset_clears_the_registers_and_only_a_brownout_raises_power_ready():
    chip = running()
    chip.write(0x09, 0x40)
    chip.run_until(0.01)
    assert not any(chip.read(0x00, 7) + chip.read(0x08, 6))
    chip.brown_out()
    assert chip.read(0x00, 1) + chip.read(0xFF, 1) == b"\x01\x15"


def test_averaging_two_at_200_a_second_removes_the_flicker_that_100_a_second_lets_in():
    lamp = Steady(lambda t_s: 50_000 * (1 + np.cos(2 * np.pi * 100 * t_s)))

    def peak_to_peak(**settings):
        chip, red = running(lamp, Flaws(clock_error=0.01), **settings), []
        for tenth in range(1, 11):
            chip.run_until(tenth / 10)
            red += pop(chip, 10)[:, 0].tolist()
        return np.ptp(red)

    assert peak_to_peak(fifo=0x20, spo2=0x2B) < peak_to_peak() / 20
