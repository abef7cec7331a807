"""Another maker's oximeter over Bluetooth Low Energy, through bleak."""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bleak import BleakClient, BleakScanner
from bleak.backends.device import BLEDevice
from bleak.exc import BleakError

from oxitriage.errors import BadInput, Fault
from oxitriage.links.bluetooth import LINK_ERRORS, cause_of, connected_devices
from oxitriage.links.device import Device
from oxitriage.links.line import READ_S
from oxitriage.links.oximeters.receivers import MAX_TEXT_CHARS, Profile, named

SCAN_S = 4.0
# keep reading this long after a disconnect: a spot-check oximeter disconnects once it has sent its result
_LINGER_S = 1.5
_DEVICE_INFORMATION = {"maker": "2a29", "model": "2a24", "serial": "2a25", "firmware": "2a26"}


class BluetoothTransport:
    """A bleak client behind a synchronous interface. The event loop runs only inside these methods."""

    def __init__(self, profile: Profile, wanted: str | None) -> None:
        self._runner = asyncio.Runner()
        self._client: BleakClient | None = None
        self._values: deque[tuple[str, bytes]] = deque(maxlen=10_000)
        self._information: dict[str, str] = {}
        self._disconnected_s: float | None = None
        try:
            self._runner.run(self._connect(profile, wanted))
        except BaseException as error:
            self.close()
            if isinstance(error, LINK_ERRORS):
                raise Fault(
                    f"Bluetooth failed ({cause_of(error)}): check that it is on, and that the oximeter "
                    "is paired with this computer if it asks to be."
                ) from None
            raise

    async def _connect(self, profile: Profile, wanted: str | None) -> None:
        found = await _find(profile, wanted)
        self.name, self._address = found.name or found.address, found.address
        self._client = client = BleakClient(found)
        await client.connect()
        for what, uuid in _DEVICE_INFORMATION.items():
            if characteristic := client.services.get_characteristic(uuid):
                with suppress(BleakError):
                    text = (await client.read_gatt_char(characteristic)).decode(errors="replace")
                    self._information[what] = text.strip("\0 ")[:MAX_TEXT_CHARS]
        offered = [uuid for uuid in profile.characteristic_uuids if client.services.get_characteristic(uuid)]
        if not offered:
            raise BadInput(f"{self.name!r} is not that kind of oximeter: check --oximeter.")
        for uuid in offered:
            await client.start_notify(uuid, self._on_notification)

    def _on_notification(self, characteristic: Any, value: bytearray) -> None:
        self._values.append((characteristic.uuid, bytes(value)))

    def read(self) -> list[tuple[str, bytes]]:
        self._runner.run(asyncio.sleep(READ_S))
        values = list(self._values)
        self._values.clear()
        if self._client and not self._client.is_connected:
            self._disconnected_s = self._disconnected_s or self.now_s()
            if self.now_s() - self._disconnected_s > _LINGER_S:
                raise Fault("The oximeter has disconnected: switch it on, and bring it closer.")
        return values

    def write(self, data: bytes) -> None:
        """These oximeters take no commands."""

    def identify(self, device: Device) -> Device:
        known = self._information
        name = " ".join(filter(None, [known.get("maker"), known.get("model")])) or self.name
        return replace(
            named(device, name), serial=known.get("serial") or self._address, firmware=known.get("firmware")
        )

    def now_s(self) -> float:
        return self._runner.get_loop().time()

    def close(self) -> None:
        if self._client:
            with suppress(*LINK_ERRORS):
                self._runner.run(self._client.disconnect())
        self._runner.close()


async def _find(profile: Profile, wanted: str | None) -> BLEDevice:
    """Always scan for the full time: in a clinic, the first oximeter found may be on another child."""
    discovered = (await BleakScanner.discover(SCAN_S, return_adv=True)).values()
    services = {device.address: (device, advert.service_uuids) for device, advert in discovered}
    for device in await connected_devices(profile.service_uuid):
        services[device.address] = device, [profile.service_uuid]

    def matches(device: BLEDevice, service_uuids: list[str]) -> bool:
        name = device.name or ""
        if wanted:
            return wanted.casefold() in (device.address.casefold(), name.casefold())
        return profile.service_uuid in service_uuids or bool(
            profile.name_prefix and name.startswith(profile.name_prefix)
        )

    found = [device for device, service_uuids in services.values() if matches(device, service_uuids)]
    if not found:
        raise BadInput(
            f"No {f'oximeter called {wanted!r}' if wanted else 'such oximeter'} is in range: switch it on."
        )
    if len(found) > 1:
        listing = ", ".join(f"{device.address} {device.name!r}" for device in found[:8])
        raise BadInput(f"Several oximeters are in range ({listing}): give one's address with --port.")
    return found[0]
