"""The firmware against MicroPython's own compiler, stubs and interpreters."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from oxitriage.links.events import FULL_SCALE, LedStep
from oxitriage.links.receiver import Receiver
from oxitriage_sim.child import Light, VirtualChild
from oxitriage_sim.chip import Flaws
from oxitriage_sim.cpython import FIRMWARE
from tests import toolchain
from tests.firmware import tape
from tests.firmware.rig import Timeline, rig


class Extremes:
    """A finger, and then a fast square wave between darkness and full scale."""

    def light(self, t_s):
        finger = VirtualChild().light(t_s)
        square_wave = np.where(np.sin(2 * np.pi * 31 * t_s) > 0, 5.3e-4, 0) * np.where(t_s > 130, 40, 1)
        red, ir = (
            np.where((t_s > 100) & (t_s < 150), square_wave, share) for share in (finger.red, finger.ir)
        )
        return Light(red, ir, finger.room_na)


def timeline_of(data):
    return Timeline().add(Receiver().feed(data, 0))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Long enough to fill the clock's averaging span, with a tick wrap, LED steps and every size of stall."""
    folder = tmp_path_factory.mktemp("tape")
    sent = tape.record(folder, Extremes(), 200, stalls_s=(0.1, 0.32, 0.5, 2, 3.9))
    return folder, timeline_of(sent)


def test_it_type_checks_against_the_esp32s_stubs(tmp_path):
    stubs = toolchain.pip("micropython-esp32-stubs==1.29.0.post1", "micropython-stdlib-stubs==1.29.0.post2")
    (tmp_path / "wrong.py").write_text("import time\ntime.monotonic()\n")
    options = ["--config-file=", "--strict", "--no-site-packages", "--custom-typeshed-dir", stubs]
    report = subprocess.run(
        [sys.executable, "-m", "mypy", *options, FIRMWARE, "wrong.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(stubs)},
        capture_output=True,
        text=True,
    ).stdout
    errors = [line for line in report.splitlines()[:-1] if not line.startswith(str(stubs))]
    assert len(errors) == 1, errors
    assert "monotonic" in errors[0]  # The planted error shows that the stubs were used.


def test_real_micropython_gives_the_same_events_as_cpython():
    def events(**options):
        with rig(VirtualChild().change(3, transmission=3), flaws=Flaws(clock_error=0.01), **options) as (
            virtual,
            timeline,
        ):
            virtual.board.stall(0.5)
            timeline.run(2)
            virtual.board.bus.timeout_after = 4
            timeline.run(2)
            virtual.board.bus.plugged = False
            timeline.run(1)
            timeline.probe.commission(
                serial="A", passkey=1, swapped=True, curve_name="c", coefficients=(1.1, -1)
            )
            return timeline.run(1).events

    assert events(micropython=toolchain.micropython()) == events()


def test_compiled_it_runs_in_64_kb_with_no_growth(recording):
    folder, expected = recording
    heap = tape.play(folder, "heap")["heap"]
    assert len(heap) >= 3
    assert max(heap) <= heap[0] + 64
    assert timeline_of((folder / "usb").read_bytes()).samples[1].tolist() == expected.samples[1].tolist()


@pytest.mark.parametrize(("wasm", "word_bits"), [(False, 64), (True, 32)])
def test_on_a_locked_heap_it_gives_the_same_samples(recording, tmp_path, wasm, word_bits):
    """On 32 bits, any integer that outgrew 31 would need the heap."""
    folder, expected = recording
    for name in ("tape", "settings.a"):
        shutil.copy(folder / name, tmp_path)
    figures = tape.play(tmp_path, "locked", wasm=wasm)
    played = timeline_of((tmp_path / "usb").read_bytes())
    assert figures["word_bits"] == [word_bits]
    assert figures["notified"][0] > 200 * 25
    assert np.array_equal(played.samples, expected.samples)
    assert played.only(LedStep) == expected.only(LedStep) != []
    assert played.samples[2].min() < 1000
    assert played.samples[2].max() == FULL_SCALE
