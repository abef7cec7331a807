import importlib
import pickle
import sys
import types
from datetime import datetime, timedelta

import numpy as np
import pytest
import serial
from hypothesis import given, settings
from hypothesis import strategies as st

from oxitriage.links.device import PLETH, Pleth, Report
from oxitriage.links.events import Gap
from oxitriage.links.oximeters.bci import BciDecoder
from oxitriage.links.oximeters.nonin import NoninDecoder
from oxitriage.links.oximeters.nonin_le import NoninLeDecoder
from oxitriage.links.oximeters.plx import (
    CONTINUOUS_UUID,
    DEVICE,
    SPOT_CHECK_UUID,
    Measurement,
    PlxDecoder,
    sfloat,
)
from oxitriage.measuring.meter import Meter
from oxitriage.measuring.waveform import waveform_of
from tests import toolchain
from tests.host.links.oximeters.other_makers import bci, nonin, nonin_le, plx, real_pleth

NOW = datetime(2027, 1, 2, 9, 30)
RAMP = list(range(2, 102))
STREAMS = {
    "nonin 2": (NoninDecoder, nonin, 75, 255),
    "nonin 7": (NoninDecoder, lambda *args, **fields: nonin(*args, data_format=7, **fields), 75, 65535),
    "bci": (BciDecoder, bci, 100, 100),
}


def pleth_of(events):
    return waveform_of(events, PLETH).channels["pleth"]


def reports_of(events):
    return [event for event in events if isinstance(event, Report)]


def result_of(decoder, data):
    events = decoder.feed(data)
    meter = Meter(decoder.device)
    meter.feed(events)
    return meter.result()


@pytest.fixture(scope="module")
def peer():
    """Imports other people's decoders, without the radio and clock libraries that they drive devices with."""
    folder = toolchain.pip(
        "adafruit-circuitpython-ble-berrymed-pulse-oximeter==2.0.24",
        "berry-oximeter==0.0.3",
        "bluetooth-sig==0.6.0",
        "msgspec==0.23.0",
        "nonin==0.2.4",
    )
    absent = {
        "pylsl": {"local_clock": None},
        "nonin.__main__": {"run": None},
        "adafruit_ble_berrymed_pulse_oximeter.adafruit_ble_transparent_uart": {
            "TransparentUARTService": object
        },
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        for name, members in absent.items():
            patch.setitem(sys.modules, name, types.SimpleNamespace(**members))
        yield importlib.import_module


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(
    ("status", "flag", "trouble"),
    [
        (0x06, None, None),
        (0x08, "Sensor Alarm", "no_finger"),
        (0x10, "Out Of Track", "unclear_pulse"),
        (0x20, "Artifact - short term", "motion"),
        (0x04, None, "weak_pulse"),
        (0x40, "Sensor disconnect", None),  # With numbers, it is a 9560's reserved bit.
    ],
)
def test_nonin_frames_agree_with_the_nonin_package(peer, status, flag, trouble):
    data = nonin(RAMP[:50], status=status, pulse=90)
    theirs = object.__new__(peer("nonin").Nonin)
    theirs.serial, theirs.frame_count, theirs.packet_count = serial.serial_for_url("loop://"), 0, 0
    theirs.serial.write(data + b"\1")
    frames = [theirs.read() for _ in range(50)]
    events = NoninDecoder().feed(data)
    assert pleth_of(events).tolist() == [frame["PPG"] for frame in frames]
    assert [report.index for report in reports_of(events)] == [
        n for n, frame in enumerate(frames) if frame["Frame Sync"]
    ]
    assert flag is None or frames[0][flag] == 1
    assert {report.trouble for report in reports_of(events)} == {trouble}


@given(st.tuples(st.integers(128, 255), *[st.integers(0, 127)] * 4).map(bytes))
def test_bci_frames_agree_with_two_other_decoders(peer, frame):
    events = BciDecoder().feed(frame * 26)
    (ours,), pleth = reports_of(events), pleth_of(events)[0]
    (berry,) = peer("berry_oximeter.parser").BCIProtocolParser().add_data(frame)
    assert (ours.spo2_pct, ours.pulse_bpm) == (berry.spo2, berry.pulse_rate)
    assert bool(ours.trouble) == (berry.status not in ("reading", "invalid"))
    assert pleth == berry.pleth or (np.isnan(pleth) and not 0 < (berry.pleth or 0) <= 100)

    service = peer("adafruit_ble_berrymed_pulse_oximeter").BerryMedPulseOximeterService()
    parts = iter([frame[:1], frame[1:]])
    service.read, service.reset_input_buffer = lambda _: next(parts), lambda: None
    adafruit = service.values
    assert (ours.spo2_pct is not None) == adafruit.valid
    assert (255 if ours.pulse_bpm is None else ours.pulse_bpm) == adafruit.pulse_rate
    assert adafruit.finger_present or ours.trouble


@settings(max_examples=60)
@given(st.booleans(), st.integers(0, 15), st.binary(min_size=19, max_size=19))
def test_plx_layout_agrees_with_the_bluetooth_sig_package(peer, spot_check, flags, body):
    """Its values are not a reference: it reads the exponent as offset by 8, not as two's complement."""
    body = b"\x61\x80\x78\x80" + (b"\xeb\x07\x01\x02\x09\x1e\x00" if spot_check else b"") + body
    value = bytes([flags]) + body[: 18 if spot_check else 19]
    name = "PLXSpotCheckMeasurementCharacteristic" if spot_check else "PLXContinuousMeasurementCharacteristic"
    ours = Measurement.parse(value, spot_check=spot_check)
    theirs = getattr(peer("bluetooth_sig.gatt.characteristics"), name)()._decode_value(bytearray(value))
    assert ours.measurement_status == (theirs.measurement_status or 0)
    assert ours.sensor_status == (theirs.device_and_sensor_status or 0)
    assert ours.taken == getattr(theirs, "timestamp", None)


def test_sfloats_have_their_published_values():
    words = [0x0061, 0xF3CF, 0xE023, 0x100C, 0x0FFF, 0x07FE, 0x07FF, 0x0800, 0x0801, 0x0802]
    assert list(map(sfloat, words)) == [97, 97.5, 0.35, 120, -1, *[None] * 5]
    read = Measurement.parse(bytes.fromhex("1C 61 00 78 00 20 00 20 00 00 23 E0"), spot_check=False)
    assert (read.spo2_pct, read.pulse_bpm, read.amplitude_pct, read.trouble) == (97, 120, 0.35, "weak_pulse")


@pytest.mark.parametrize("kind", STREAMS)
def test_their_spo2_is_used_on_a_real_pulse_at_an_infants_rate(kind):
    decoder, send, rate_hz, top = STREAMS[kind]
    pleth, pulse = real_pleth(rate_hz, top)
    result = result_of(decoder(), send(pleth, spo2=88, pulse=pulse))
    assert pulse > 128
    assert (result.spo2_pct, result.reason) == (88, None)
    assert result.pulse_bpm == pytest.approx(pulse, abs=4)
    assert result.sqi > 50
    assert kind.split()[-1].upper() in result.device.model


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize(
    "doubt", ["noise", "flat", "half the pulse", "no SpO2", "SpO2 of 110", "its own flag"]
)
def test_their_spo2_is_withheld_when_in_doubt(kind, doubt):
    decoder, send, rate_hz, top = STREAMS[kind]
    pleth, pulse = real_pleth(rate_hz, top)
    flag = {"finger": 0x10} if kind == "bci" else {"status": 0x08}
    pleth = {
        "noise": np.random.default_rng(0).integers(1, top, len(pleth)).tolist(),
        "flat": [50] * len(pleth),
    }.get(doubt, pleth)
    fields = {
        "half the pulse": {"pulse": pulse // 2},
        "no SpO2": {"spo2": 127},
        "SpO2 of 110": {"spo2": 110},
        "its own flag": flag,
    }
    result = result_of(decoder(), send(pleth, **{"spo2": 98, "pulse": pulse} | fields.get(doubt, {})))
    assert (result.spo2_pct, result.pulse_bpm) == (None, None)
    assert result.advice


@pytest.mark.parametrize(
    ("decoder", "data"),
    [
        (NoninDecoder, nonin(RAMP * 9, status=0x40, spo2=127, pulse=511)),
        (BciDecoder, bci([0] * 900, sensor=0x20)),
    ],
    ids=["nonin", "bci"],
)
def test_an_unplugged_sensor_is_named(decoder, data):
    assert result_of(decoder(), data).reason == "sensor_unplugged"


@pytest.mark.parametrize("kind", STREAMS)
@settings(max_examples=60)
@given(st.binary(max_size=400), st.integers(1, 200), st.integers(0, 255))
def test_after_any_bytes_the_next_good_packet_is_found_however_it_is_chunked(kind, rubbish, size, others):
    make, send, _, _ = STREAMS[kind]
    good = [value % 100 + 1 for value in range(100)]
    sent = send(good) if kind == "bci" else send(good, others=others)
    data = sent + rubbish + sent
    decoder = make()
    events = [event for at in range(0, len(data), size) for event in decoder.feed(data[at : at + size])]
    assert events == make().feed(data)
    assert pleth_of(events)[:100].tolist() == good
    assert bytes(good[:75]) in np.nan_to_num(pleth_of(events)[100:]).astype(np.uint8).tobytes()
    spans = [
        (e.index, e.count if isinstance(e, Gap) else len(e.values))
        for e in events
        if isinstance(e, Gap | Pleth)
    ]
    assert [index for index, _ in spans] == [0, *np.cumsum([count for _, count in spans])[:-1]]


@pytest.mark.parametrize("kind", STREAMS)
@pytest.mark.parametrize("lost", [1, 4, 63, 131])
def test_lost_bytes_become_a_gap(kind, lost):
    decoder, send, _, _ = STREAMS[kind]
    wave = [value % 100 + 1 for value in range(250)]
    data = send(wave)
    read = pleth_of(decoder().feed(data[:302] + data[302 + lost :]))
    assert np.isnan(read).any()
    if lost < 5:
        np.testing.assert_array_equal(read[np.isfinite(read)], np.array(wave)[: len(read)][np.isfinite(read)])


@pytest.mark.parametrize("decoder", [NoninDecoder(), BciDecoder()], ids=["nonin", "bci"])
def test_a_megabyte_of_rubbish_gives_nothing_and_is_not_kept(decoder):
    random = np.random.default_rng(0)
    for chunk in [*(random.bytes(1000) for _ in range(900)), b"\x81" * 50_000, b"\x80" * 50_000]:
        assert not [event for event in decoder.feed(chunk) if not isinstance(event, Gap)]
    assert decoder.device is None
    assert len(pickle.dumps(decoder)) < 600


@pytest.mark.parametrize("data_format", [2, 7])
@pytest.mark.parametrize(
    ("colours", "spo2"),
    [
        pytest.param([0x02] * 12 + [0] * 18, 97, id="green"),
        pytest.param([0x06] * 12 + [0] * 18, 97, id="yellow"),
        pytest.param([0x04] * 12 + [0] * 18, None, id="red"),
        pytest.param([0x04] * 12 + [0x02] * 13, None, id="green beside red"),
        pytest.param([0x04] * 12 + [0] * 138, None, id="red, with whole seconds between beats"),
        pytest.param([0x42] * 12 + [0x40] * 18, 97, id="the 9560's reserved bit"),
    ],
)
def test_a_nonins_red_perfusion_withholds_its_spo2(data_format, colours, spo2):
    pleth, pulse = real_pleth(75, 255, seconds=15)
    decoder = NoninDecoder()
    events = decoder.feed(nonin(pleth, spo2=97, pulse=pulse, status=colours, data_format=data_format))
    readings = Meter(decoder.device).feed(events)
    assert set(readings.spo2_pct[np.isfinite(readings.spo2_pct)]) == {spo2} - {None}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (bytes.fromhex("0a 15 1c 0096 0001 55 0104"), (85, 260, 1.5, None)),
        (nonin_le(status=0x30), (93, 150, 1.5, None)),
        (nonin_le(status=0x00), (None, None, None, "no_finger")),
        (nonin_le(status=0x12), (None, None, None, "weak_pulse")),
        (nonin_le(status=0x18), (None, None, None, "starting")),
        (nonin_le(127, 511), (None, None, None, "starting")),
        (nonin_le()[:9], (None, None, None, "starting")),
    ],
)
def test_a_low_energy_nonins_numbers_count_only_with_no_flag(value, expected):
    decoder = NoninLeDecoder()
    meter = Meter(decoder.device)
    meter.feed(decoder.feed("", value, NOW) + decoder.tick(1))
    now = meter.now()
    assert (now.spo2_pct, now.pulse_bpm, now.perfusion_pct, now.reason) == expected


def plx_result(values, *, spot_check=False, every_s=1):
    decoder, meter = PlxDecoder(), Meter(DEVICE)
    uuid = SPOT_CHECK_UUID if spot_check else CONTINUOUS_UUID
    for count, value in enumerate(values, 1):
        meter.feed(decoder.feed(uuid, value, NOW) + decoder.tick(count * every_s))
    return meter


@pytest.mark.parametrize("every_s", [0.25, 1, 3])
def test_running_plx_values_make_a_spot_check(every_s):
    meter = plx_result([plx(0xF37F, measurement=1 << 5, sensor=0)] * round(15 / every_s), every_s=every_s)
    assert (meter.result().spo2_pct, meter.result().pulse_bpm, meter.result().sqi, meter.done) == (
        89.5,
        150,
        None,
        True,
    )


def test_a_running_plx_value_does_not_outlive_three_seconds():
    meter = plx_result([*[plx()] * 12, *[b""] * 3])
    assert meter.now().spo2_pct is None


def test_a_falling_plx_value_does_not_end_the_check():
    assert not plx_result([plx(spo2) for spo2 in range(98, 84, -1)]).done


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"sensor": 1 << 11}, "no_finger"),
        ({"sensor": 1 << 14}, "oximeter_fault"),
        ({"measurement": 1 << 14}, "unclear_pulse"),
        ({"measurement": 1 << 10}, "not_live"),
        ({"spo2": 0x07FF}, "too_short"),
        ({"spo2": 120}, "implausible"),
    ],
)
def test_plx_values_in_doubt_are_withheld(fields, reason):
    result = plx_result([plx(**fields)] * 15).result()
    assert (result.spo2_pct, result.reason) == (None, reason)


@pytest.mark.parametrize(
    ("fields", "spo2_pct"),
    [
        ({}, 93),
        ({"taken": NOW - timedelta(seconds=20)}, 93),
        ({"taken": NOW - timedelta(minutes=9)}, None),
        ({"taken": NOW, "flags": 0x10}, None),
        ({"measurement": 1 << 9}, None),
        ({"measurement": 1 << 5}, None),
    ],
)
def test_a_plx_spot_check_counts_only_if_it_is_this_childs(fields, spo2_pct):
    meter = plx_result([plx(spot_check=True, **fields)], spot_check=True)
    assert (meter.result().spo2_pct, meter.done) == (spo2_pct, spo2_pct is not None)


@given(st.lists(st.binary(max_size=22), max_size=30), st.booleans())
def test_any_plx_bytes_give_a_possible_value_or_none(values, spot_check):
    spo2_pct = plx_result(values, spot_check=spot_check, every_s=0.5).result().spo2_pct
    assert spo2_pct is None or 0 <= spo2_pct <= 100
