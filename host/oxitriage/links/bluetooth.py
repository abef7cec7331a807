"""The probe over Bluetooth Low Energy, through bleak.

The operating system asks for the passkey and stores the bond, so this program never sees either. The
transport has its own event loop, which runs only during `read`.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from bleak import BleakAdapter, BleakClient, BleakScanner
from bleak.backends.adapter import BaseBleakAdapter
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData
from bleak.exc import (
    BleakBluetoothNotAvailableError,
    BleakDBusError,
    BleakError,
    BleakGATTProtocolError,
)

from oxitriage.errors import BadInput, Fault
from oxitriage.links.line import READ_S
from oxitriage_probe import wire

if TYPE_CHECKING:
    from oxitriage_sim.air import Air

SCAN_S = 8.0
EXTRA_SCAN_S = 1.0
CONNECT_S = 10.0
PAIR_S = 60.0  # The probe's own pairing timeout.
RETRY_S = 0.5
ATTEMPTS = 3
WRITE_BYTES = 20  # Fits the minimum MTU. Not every system reports the negotiated one.
MAX_QUEUED_WRITES = 4

LINK_ERRORS = (BleakError, OSError, EOFError)  # TimeoutError is an OSError.


def cause_of(error: BaseException) -> str:
    """bleak's reason for an error, to embed in a message."""
    reason = error.args[0] if isinstance(error, BleakBluetoothNotAvailableError) else str(error)
    return reason.rstrip(".") or "no answer"


async def connected_devices(
    service_uuid: str, backend: type[BaseBleakAdapter] | None = None
) -> list[BLEDevice]:
    """Those that the system is already connected to, as after pairing in its settings. No scan finds them."""
    adapter = await BleakAdapter.get(backend=backend)
    return await adapter.get_connected_devices([service_uuid])


class StaleBond(BleakError):
    """This computer had a bond that the probe no longer has, and has now deleted it."""


class BluetoothLine:
    def __init__(self, serial: str | None, air: Air | None) -> None:
        self.name = wire.NAME_PREFIX + serial.strip().upper() if serial else ""
        self._address: str | None = None
        self._air = air
        self._loop = air.loop if air else asyncio.new_event_loop()
        self._received = bytearray()
        self._writes: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._client: BleakClient | None = None
        self._streaming = False
        self._reconnect_task: asyncio.Task[None] | None = None
        opening = self._loop.create_task(self._open())
        try:
            self._loop.run_until_complete(opening)
        except BaseException:
            self._reconnect_task = opening
            self.close()
            raise
        self._reconnect_task = self._loop.create_task(self._stay_connected())

    def read(self) -> bytes:
        self._loop.run_until_complete(asyncio.sleep(READ_S))
        if self._reconnect_task and self._reconnect_task.done():
            self._reconnect_task.result()
        data = bytes(self._received)
        self._received.clear()
        return data

    def write(self, data: bytes) -> None:
        if self._streaming and self._writes.qsize() < MAX_QUEUED_WRITES:
            self._writes.put_nowait(data)

    def wake(self) -> None:
        """Drop a connection that carries no data, so that it is reopened."""
        if self._streaming:
            self._writes.put_nowait(None)

    def close(self) -> None:
        if self._reconnect_task:
            self._reconnect_task.cancel()
            self._loop.run_until_complete(asyncio.gather(self._reconnect_task, return_exceptions=True))
        self._loop.run_until_complete(self._disconnect())
        if not self._air:
            self._loop.close()

    async def _open(self) -> None:
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                device = await self._scan()
            except LINK_ERRORS as error:
                raise BadInput(f"Bluetooth cannot be used on this computer ({cause_of(error)}).") from error
            if device is None:
                missing = f"{self.name} was not" if self.name else "No probe was"
                raise BadInput(
                    f"{missing} found over Bluetooth: "
                    "press its reset button, and check that it is commissioned and that no phone is using it."
                )
            try:
                await self._connect(device)
                return
            except LINK_ERRORS as error:
                await self._disconnect()
                if not attempts_left:
                    raise Fault(f"Could not connect to {self.name} ({cause_of(error)}).") from error

    async def _stay_connected(self) -> None:
        """Reconnect forever.

        Stops only if pairing is refused, so the user is not asked for a passkey repeatedly.
        """
        while True:
            with suppress(*LINK_ERRORS):
                if not self._streaming and (device := await self._scan()):
                    await self._connect(device)
                if self._streaming:
                    await self._send_writes()
            await self._disconnect()
            await asyncio.sleep(RETRY_S)

    async def _send_writes(self) -> None:
        while (data := await self._writes.get()) is not None and self._client:
            async with asyncio.timeout(CONNECT_S):
                for at in range(0, len(data), WRITE_BYTES):
                    part = data[at : at + WRITE_BYTES]
                    await self._client.write_gatt_char(wire.COMMAND_UUID, part, response=True)

    async def _scan(self) -> BLEDevice | None:
        """Scan for the previously connected probe, else the named one, else the only one in range."""
        found: dict[str, tuple[str, BLEDevice]] = {}
        discovered = asyncio.Event()

        def consider(device: BLEDevice, advertisement: AdvertisementData | None = None) -> None:
            advertised = advertisement.local_name if advertisement else device.name
            name = ascii(advertised or "")[1:-1]  # Escape it: an advertised name is untrusted.
            if self._address:
                wanted = device.address == self._address  # Commissioning may have renamed it.
            else:
                wanted = name == self.name if self.name else name.startswith(wire.NAME_PREFIX)
            if wanted:
                found[device.address] = (name or self.name, device)
                discovered.set()

        computer = self._air.computer if self._air else None
        backend = computer.scanner_backend if computer else None
        async with BleakScanner(consider, [wire.SERVICE_UUID], backend=backend):
            for device in await connected_devices(
                wire.SERVICE_UUID, computer.adapter_backend if computer else None
            ):
                consider(device)
            with suppress(TimeoutError):
                await asyncio.wait_for(discovered.wait(), SCAN_S)
            if found and not self.name:
                await asyncio.sleep(EXTRA_SCAN_S)
        if len(found) > 1:
            serials = ", ".join(sorted(name.removeprefix(wire.NAME_PREFIX) for name, _ in found.values()))
            raise BadInput(f"Several probes are in range ({serials}): give the serial number with --port.")
        if not found:
            return None
        self._address, (self.name, device) = found.popitem()
        return device

    async def _connect(self, device: BLEDevice) -> None:
        writes = self._writes = asyncio.Queue()
        client = self._client = BleakClient(
            device,
            lambda _: writes.put_nowait(None),
            [wire.SERVICE_UUID],
            timeout=CONNECT_S,
            backend=self._air.computer.client_backend if self._air else None,
        )
        await client.connect()
        async with asyncio.timeout(PAIR_S):
            if not await self._is_authenticated(client):
                await self._pair(client)
            await client.start_notify(wire.STREAM_UUID, lambda _, data: self._received.extend(data))
        self._streaming = True

    @staticmethod
    async def _is_authenticated(client: BleakClient) -> bool:
        """Read the protected characteristic, so that the OS uses its bond or asks for the passkey."""
        try:
            await client.read_gatt_char(wire.GATE_UUID)
        except (BleakGATTProtocolError, BleakDBusError):
            if not client.is_connected:
                raise
            return False
        return True

    async def _pair(self, client: BleakClient) -> None:
        try:
            await client.pair()  # Does nothing if the system believes itself paired.
            if await self._is_authenticated(client):
                return
            await client.unpair()
        except (BleakError, NotImplementedError) as error:  # macOS has no explicit pairing call.
            if isinstance(error, BleakError) and not client.is_connected:
                raise
            raise BadInput(
                f"Pairing with {self.name} was refused: pair it in this computer's Bluetooth settings, "
                "with the six-digit passkey on its label."
            ) from error
        raise StaleBond("pair it in this computer's Bluetooth settings, with the passkey on its label")

    async def _disconnect(self) -> None:
        client, self._client, self._streaming = self._client, None, False
        if client:
            with suppress(*LINK_ERRORS):
                await asyncio.wait_for(client.disconnect(), CONNECT_S)
