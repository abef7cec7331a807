"""The USB link, through pyserial, to the shipped firmware."""

import os
import random
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import serial

from oxitriage.errors import BadInput, Fault
from oxitriage.links import usb
from oxitriage.links.events import Interrupted, LedStep
from oxitriage.links.probe import connect
from oxitriage_probe import wire
from oxitriage_signal import analyze
from oxitriage_sim.child import State, VirtualChild
from oxitriage_sim.probe import Commissioning, VirtualProbe
from tests.firmware.rig import SAMPLE_S, Dial, Timeline, rig


def plug_in(monkeypatch, *ports):
    listed = [
        SimpleNamespace(device=device, vid=vid, pid=pid, location=next(iter(socket), None))
        for device, vid, pid, *socket in ports
    ]
    monkeypatch.setattr(usb, "comports", lambda: listed)


def test_the_only_board_is_found_among_other_ports(monkeypatch):
    plug_in(monkeypatch, ("COM1", None, None), ("COM4", 0x2341, 0x43), ("COM7", 0x10C4, 0xEA60))
    assert usb.find_port() == "COM7"


@pytest.mark.parametrize("order", [1, -1])
def test_a_board_that_macos_lists_twice_is_one_board_on_its_makers_driver(monkeypatch, order):
    names = ["/dev/cu.usbmodem5735", "/dev/cu.wchusbserial5735"][::order]
    plug_in(monkeypatch, *((name, 0x1A86, 0x55D4, "20-1") for name in names))
    assert usb.find_port() == "/dev/cu.wchusbserial5735"


@pytest.mark.parametrize(
    ("cause", "message"),
    [(FileNotFoundError(2, "Fichier introuvable."), "not exist"), (PermissionError(13, "Refusé."), "in use")],
)
def test_windows_reasons_for_a_closed_port_are_understood_in_any_language(monkeypatch, cause, message):
    def as_on_windows(port, *_, **__):
        raise serial.SerialException(f"could not open port {port!r}: {cause!r}")

    monkeypatch.setattr(serial, "serial_for_url", as_on_windows)
    with pytest.raises(BadInput, match=f"COM7 .*{message}"), connect(port="COM7"):
        pass


def test_a_reset_boots_the_firmware_on_a_driver_that_sends_rts_only_with_dtr():
    class Port:
        rts = True
        dtr = property(fset=lambda port, dtr: lines.append((dtr, port.rts)))

    lines, waits = [], []
    usb.reset_board(Port(), SimpleNamespace(run=lambda _: waits.append(lines[-1])))
    assert (waits, lines[-1]) == ([(False, True), (False, False)], (True, True))


@pytest.mark.parametrize(
    ("ports", "message"),
    [([], "No probe is plugged in"), ([("COM7", 0x10C4, 0xEA60), ("COM8", 0x303A, 0x1001)], "COM7, COM8")],
)
def test_no_board_or_several_is_the_users_to_settle(monkeypatch, ports, message):
    plug_in(monkeypatch, *ports)
    with pytest.raises(BadInput, match=message), connect():
        pass


def test_a_port_that_is_missing_or_no_port_is_named(tmp_path):
    (tmp_path / "notes.txt").touch()
    for name, message in (("missing", "does not exist"), ("notes.txt", "cannot be opened")):
        with pytest.raises(BadInput, match=f"{name} {message}"), connect(port=str(tmp_path / name)):
            pass


def test_a_real_terminal_device_carries_the_stream_in_real_time():
    board_end, host_end = os.openpty()
    os.set_blocking(board_end, False)
    stop = threading.Event()

    def cable(virtual):
        while not stop.is_set():
            virtual.run(0.02)
            os.write(board_end, virtual.board.uart.take())
            try:
                virtual.board.uart.give(os.read(board_end, 1000))
            except BlockingIOError:
                continue

    with VirtualProbe(Dial(), real_time=True) as virtual:
        thread = threading.Thread(target=cable, args=[virtual])
        thread.start()
        try:
            with connect(port=os.ttyname(host_end)) as probe:
                with pytest.raises(BadInput, match="in use"), connect(port=os.ttyname(host_end)):
                    pass
                timeline = Timeline(probe).run(1)
        finally:
            stop.set()
            thread.join()
            os.close(board_end)
            os.close(host_end)
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize("resets", [False, True])
@pytest.mark.parametrize("running_s", [0, 5, 100])
def test_it_joins_a_probe_at_any_age_even_if_opening_resets_it(resets, running_s):
    def before(virtual):
        virtual.run(running_s)
        virtual.board.uart.resets_on_open = resets

    with rig(before=before) as (virtual, timeline):
        assert virtual.board.boots == 1 + (resets and running_s > 0)
    assert timeline.events[0].commissioned
    assert (timeline.lost, timeline.flowing) == ({}, True)


def test_closing_the_port_does_not_reset_the_board():
    with VirtualProbe(Dial()) as virtual:
        for _ in range(2):
            with connect(simulated=virtual) as probe:
                probe.read()
        assert virtual.board.boots == 1


def test_a_port_with_no_probe_behind_it_is_a_fault():
    with VirtualProbe(Dial()) as virtual:
        virtual.board.uart.noise = lambda data: b"some other device\r\n"
        with pytest.raises(Fault, match="No probe answers"), connect(simulated=virtual):
            pass


@pytest.mark.parametrize("packets", [1, 15, 255, 256, 257])
def test_lost_packets_leave_a_gap_of_the_right_length(packets):
    with rig() as (virtual, timeline):
        to_lose = iter(range(packets))
        virtual.board.uart.noise = lambda data: (
            b"" if data[0] == wire.SAMPLES and next(to_lose, -1) >= 0 else data
        )
        timeline.probe._line.wake = lambda: None  # Or the host would reset the board.
        timeline.run(packets / 25 + 2)
        assert timeline.lost == {"link": 3 * packets}
        assert timeline.probe.status.counters.link_lost == 3 * packets
    assert timeline.worst_lateness_s < SAMPLE_S


def test_a_noisy_cable_loses_samples_and_never_changes_one():
    chance = random.Random(1)

    def noise(data):
        at = chance.randrange(20)
        spoilt = [data[:at], data[:at] + b"\xf5" + data[at + 1 :], data * 2, b"E (123) log\r\n" + data]
        return chance.choices([data, *spoilt], [20, 1, 1, 1, 1])[0]

    with rig(before=lambda virtual: setattr(virtual.board.uart, "noise", noise), warm_up_s=60) as (
        _,
        timeline,
    ):
        counters = timeline.probe.status.counters
    assert timeline.worst_lateness_s < SAMPLE_S
    assert 0.04 < timeline.lost["link"] / timeline.end < 0.12
    assert min(counters.duplicates, counters.rubbish_bytes) > 0
    assert counters.chip_lost == counters.queue_lost == counters.restarts == 0


def test_losing_every_second_packet_never_doubles_the_pulse():
    with rig(VirtualChild(State(pulse_bpm=75))) as (virtual, timeline):
        virtual.board.uart.noise = lambda data: b"" if data[0] == wire.SAMPLES and data[1] % 2 else data
        index, _, counts = timeline.run(30).samples
    ir = np.full(timeline.end, np.nan)
    ir[index] = counts
    assert not (np.abs(analyze(rate_hz=75, ir=ir).pulse_bpm - 75) > 5).any()


def test_a_reboot_is_a_gap_of_about_the_right_length():
    with rig() as (virtual, timeline):
        virtual.board.uart.write(bytes([wire.SAMPLES]) + bytes(9))
        virtual.board.reset()
        counters = timeline.run(3).probe.status.counters
    assert counters.restarts == len(timeline.only(LedStep)) == 1
    assert timeline.worst_lateness_s < 0.2


def test_a_pulled_cable_is_reported_and_mended():
    with rig() as (virtual, timeline):
        virtual.board.uart.plugged = False
        assert len(timeline.run(12).only(Interrupted)) == 1
        virtual.board.uart.plugged = True
        assert timeline.run(2).flowing
        assert timeline.worst_lateness_s < SAMPLE_S
        virtual.board.uart.plugged = False
        with pytest.raises(Fault, match="not answered for 30 s"):
            timeline.run(40)


def test_a_caller_who_looks_away_for_minutes_gets_a_gap_and_no_fault():
    with rig() as (virtual, timeline):
        virtual.run(200)
        assert timeline.run(3).flowing
    assert timeline.worst_lateness_s < SAMPLE_S


@pytest.mark.parametrize("record", [Commissioning(serial="OTHER").record(), b""])
def test_another_probe_on_the_same_port_is_never_taken_for_the_first(record):
    with rig() as (virtual, timeline):
        virtual.board.flash.files |= {"settings.a": record, "settings.b": record}
        virtual.board.reset()
        end = timeline.end
        with pytest.raises(Fault, match="Another probe"):
            timeline.run(3)
    assert timeline.end < end + 15


def test_a_command_is_repeated_until_it_is_answered():
    with rig() as (virtual, timeline):
        replies = iter(range(2))
        virtual.board.uart.noise = lambda data: (
            b"" if data[0] == wire.REPLY and next(replies, -1) >= 0 else data
        )
        timeline.probe.red_check(True)
        virtual.board.uart.noise = lambda data: b"" if data[0] == wire.REPLY else data
        with pytest.raises(Fault, match="did not answer the command"):
            timeline.probe.red_check(False)
