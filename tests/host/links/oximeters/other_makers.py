"""What other makers' oximeters send, built from their published layouts."""

import struct

import numpy as np

from tests.shared import shared


def real_pleth(rate_hz, top, *, seconds=30, speed=2):
    """A patient's pleth from 1 to `top`, sped up to an infant's rate, and that rate by the ECG."""
    recording = np.load(sorted(shared("ppg/icu").glob("*.npz"))[0])
    times_s = np.arange(len(recording["ppg"])) / recording["fs"]
    wave = np.interp(np.arange(seconds * rate_hz) * speed / rate_hz, times_s, recording["ppg"])
    beats_s = recording["beats_s"][recording["beats_s"] < seconds * speed]
    scaled = 1 + (wave - wave.min()) / np.ptp(wave) * (top - 1)
    return np.rint(scaled).astype(int).tolist(), round(speed * 60 / np.diff(beats_s).mean())


def nonin(pleth, *, spo2=93, pulse=150, status=0, data_format=2, others=0x55):
    frames = []
    for index, value in enumerate(pleth):
        slot = {0: pulse >> 7, 1: pulse & 0x7F, 2: spo2}.get(index % 25, others)
        flags = 0x80 | status | (index % 25 == 0)
        head = [1, flags, value, slot] if data_format == 2 else [flags, value >> 8, value & 0xFF, slot]
        frames.append(bytes([*head, sum(head) % 256]))
    return b"".join(frames)


def bci(pleth, *, spo2=93, pulse=150, sensor=0, finger=0):
    frames = [
        bytes([0x86 | sensor, value, finger | pulse >> 7 << 6 | 5, pulse & 0x7F, spo2]) for value in pleth
    ]
    return b"".join(frames) + b"\x86"  # the next frame's first byte


def plx(spo2=93, pulse=150, *, measurement=None, sensor=None, taken=None, spot_check=False, flags=0):
    value = struct.pack("<HH", spo2, pulse)
    shift = 0 if spot_check else 1
    if taken:
        flags, value = flags | 1, value + struct.pack("<H5B", *taken.timetuple()[:6])
    if measurement is not None:
        flags, value = flags | 2 << shift, value + measurement.to_bytes(2, "little")
    if sensor is not None:
        flags, value = flags | 4 << shift, value + sensor.to_bytes(3, "little")
    return bytes([flags]) + value
