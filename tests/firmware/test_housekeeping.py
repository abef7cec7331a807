"""The watchdog, the status LED, the battery, sleep, and Ctrl-C for mpremote."""

import pytest

from oxitriage.links.events import Interrupted
from oxitriage.links.probe import connect
from oxitriage_sim.probe import VirtualProbe
from tests import toolchain
from tests.firmware.rig import Dial, rig


def flashes_in_two_seconds(virtual):
    """How often the LED comes on, and for what share of the time."""
    levels = []
    for _ in range(200):
        virtual.run(0.01)
        levels.append(virtual.board.led)
    return sum(now and not levels[index - 1] for index, now in enumerate(levels)), sum(levels) / len(levels)


def test_the_watchdog_restarts_a_hung_probe_and_says_so():
    with rig() as (virtual, timeline):
        assert not timeline.probe.status.counters.watchdog_reset
        virtual.board.stall(1000)
        counters = timeline.run(7).probe.status.counters
    assert (counters.watchdog_reset, counters.restarts) == (True, 1)
    assert timeline.flowing
    assert len(timeline.only(Interrupted)) == 1


def test_the_led_tells_the_states_apart():
    with VirtualProbe(Dial()) as virtual:
        virtual.run(2)
        assert flashes_in_two_seconds(virtual)[0] == 1
        with connect(simulated=virtual) as probe:
            probe.read()
            assert flashes_in_two_seconds(virtual) == (0, 1)
        virtual.board.battery_v = 3.45
        virtual.run(10)
        assert flashes_in_two_seconds(virtual)[0] == 2
        virtual.board.bus.plugged = False
        virtual.run(1)
        assert flashes_in_two_seconds(virtual)[0] == 6


def test_the_battery_warns_when_low_and_does_not_flicker():
    with rig() as (virtual, timeline):

        def after(volts):
            virtual.board.battery_v = volts
            status = timeline.run(20).probe.status
            return status.battery_pct, status.battery_low

        assert after(4.2) == (100, False)
        assert after(3.5) == (13, True)
        assert after(3.58) == (23, True)
        assert after(3.8) == (52, False)
        assert after(0.1) == (None, False)


def test_an_idle_probe_sleeps_with_its_sensor_shut_down_and_a_host_wakes_it():
    with VirtualProbe(Dial()) as virtual:
        virtual.run(295)
        assert not virtual.board.asleep
        virtual.run(10)
        assert virtual.board.asleep
        assert virtual.chip.shut_down
        assert not virtual.board.ble.on
        with connect(simulated=virtual) as probe:
            assert probe.identity.commissioned


@pytest.mark.parametrize("link", ["serial", "ble"])
def test_a_probe_with_a_listener_stays_awake(link):
    with rig(link=link, warm_up_s=310) as (virtual, timeline):
        assert (virtual.board.boots, timeline.lost) == (1, {})


@pytest.mark.parametrize("real", [False, True], ids=["CPython", "MicroPython"])
def test_ctrl_c_reaches_the_prompt_and_the_watchdog_lets_mpremote_work(real):
    with rig(micropython=toolchain.micropython() if real else None) as (virtual, _):
        virtual.board.uart.give(b"\r\x03")
        virtual.run(1)
        assert virtual.board.uart.take().endswith(b">>> ")
        assert virtual.chip.shut_down
        virtual.run(600)
        assert virtual.board.boots == 1
        with connect(simulated=virtual) as probe:
            assert probe.identity.commissioned
