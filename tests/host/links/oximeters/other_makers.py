"""What other makers' oximeters send, built from their published layouts."""

import asyncio
import struct

import numpy as np
from bumble.core import UUID, AdvertisingData
from bumble.gatt import Characteristic, Service
from bumble.profiles.device_information_service import DeviceInformationService

from oxitriage.links.oximeters.plx import SPOT_CHECK_UUID
from oxitriage_sim.medium import Transceiver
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
    """A list as `status` repeats, one to a frame."""
    statuses = status if isinstance(status, list) else [status]
    frames = []
    for index, value in enumerate(pleth):
        slot = {0: pulse >> 7, 1: pulse & 0x7F, 2: spo2}.get(index % 25, others)
        flags = 0x80 | statuses[index % len(statuses)] | (index % 25 == 0)
        head = [1, flags, value, slot] if data_format == 2 else [flags, value >> 8, value & 0xFF, slot]
        frames.append(bytes([*head, sum(head) % 256]))
    return b"".join(frames)


def nonin_le(spo2=93, pulse=150, *, status=0x10):
    return bytes([10, status, 28, 0x00, 0x96, 0, 1, spo2, pulse >> 8, pulse & 0xFF])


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


async def bluetooth_oximeter(
    air, name, service_uuid, uuid, values, every_s, *, advertise=True, hang_up=False
):
    """A bumble device on the simulator's air. It sends `values` from the first subscription on."""
    number = len(air.medium.controllers) - 2  # After the probe and the computer.
    device = Transceiver(air.medium, f"D0:00:00:00:00:0{number}").device
    indicates = uuid == SPOT_CHECK_UUID
    properties = Characteristic.Properties.INDICATE if indicates else Characteristic.Properties.NOTIFY
    data = Characteristic(uuid, properties, Characteristic.READABLE, b"")
    device.add_services(
        [Service(service_uuid, [data]), DeviceInformationService("Acme", "OX-1", f"N{number}")]
    )
    subscribed = asyncio.Event()
    data.on("subscription", lambda *_: subscribed.set())

    async def send():
        await subscribed.wait()
        for value in values:
            await asyncio.sleep(every_s)
            await (device.indicate_subscribers if indicates else device.notify_subscribers)(data, value)
        for connection in list(device.connections.values()) * hang_up:
            await connection.disconnect()

    fields = [(AdvertisingData.COMPLETE_LOCAL_NAME, name.encode())]
    if advertise:
        fields.append(
            (AdvertisingData.COMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS, bytes(UUID(service_uuid)))
        )
    await device.power_on()
    await device.start_advertising(advertising_data=bytes(AdvertisingData(fields)), auto_restart=not hang_up)
    device.sending = asyncio.create_task(send())
    return device
