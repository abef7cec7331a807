"""A simulated computer's Bluetooth: bleak scanner and client backends, built on bumble."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from bleak.assigned_numbers import gatt_char_props_to_strs
from bleak.backends.adapter import BaseBleakAdapter
from bleak.backends.characteristic import BleakGATTCharacteristic
from bleak.backends.client import BaseBleakClient, NotifyCallback
from bleak.backends.device import BLEDevice
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner
from bleak.backends.service import BleakGATTService, BleakGATTServiceCollection
from bleak.exc import BleakError, BleakGATTProtocolError
from bumble import att, hci
from bumble.core import UUID, AdvertisingData, BaseBumbleError
from bumble.device import Advertisement, Peer
from bumble.keys import MemoryKeyStore
from bumble.pairing import PairingConfig, PairingDelegate

from oxitriage_sim.medium import Medium, Transceiver


class Computer(PairingDelegate):
    """Its user types `typed_passkey` when asked, or cancels if that is None.

    Like a phone, it connects from a new private address each time, and reveals its identity in pairing.
    """

    def __init__(self, medium: Medium, address: str, typed_passkey: int | None) -> None:
        super().__init__(PairingDelegate.IoCapability.DISPLAY_OUTPUT_AND_KEYBOARD_INPUT)
        self.typed_passkey = typed_passkey
        self.prompts = 0
        self.mtu = 247  # Requested on each new connection. At 23 there is no exchange.
        self.transceiver = Transceiver(medium, address)
        self.device = self.transceiver.device
        self.device.irk = bytes(hci.Address(address)).ljust(16, b"\x5a")
        self.names: dict[str, str | None] = {}  # By address, as they were advertised.
        self.peers: dict[str, Peer] = {}  # The system's connections, which its programs share.
        self.device.keystore = self.keys = MemoryKeyStore()
        self.device.pairing_config_factory = lambda _: PairingConfig(
            delegate=self, identity_address_type=PairingConfig.AddressType.RANDOM
        )
        self.scanner_backend: type[BaseBleakScanner] = type("Scanner", (Scanner,), {"computer": self})
        self.adapter_backend: type[BaseBleakAdapter] = type("Adapter", (Adapter,), {"computer": self})
        self.client_backend: type[BaseBleakClient] = type("Client", (Client,), {"computer": self})

    async def connect(self, address: str, timeout_s: float) -> Peer:
        if address not in self.peers:
            private = hci.Address.generate_private_address(self.device.irk)
            self.device.random_address = self.transceiver.random_address = private
            connection = await self.device.connect(hci.Address(address), timeout=timeout_s)
            connection.on(connection.EVENT_DISCONNECTION, lambda _: self.peers.pop(address, None))
            self.peers[address] = Peer(connection)
        return self.peers[address]

    async def get_number(self) -> int | None:
        self.prompts += 1
        return self.typed_passkey


def _uuid_string(uuid: UUID) -> str:
    digits = uuid.to_bytes(force_128=True)[::-1].hex()
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


class Adapter(BaseBleakAdapter):
    computer: Computer

    @classmethod
    async def get(cls, **kwargs: Any) -> Self:
        return cls()

    async def get_connected_devices(self, service_uuids: frozenset[str]) -> list[BLEDevice]:
        return [
            BLEDevice(address, self.computer.names.get(address), None)
            for address, peer in self.computer.peers.items()
            if any(_uuid_string(service.uuid) in service_uuids for service in peer.services)
        ]


class Scanner(BaseBleakScanner):
    computer: Computer

    def __init__(self, callback: Any, service_uuids: list[str] | None, *_: Any, **__: Any) -> None:
        super().__init__(callback, service_uuids)

    async def start(self) -> None:
        self.computer.device.on("advertisement", self._on_advertisement)
        await self.computer.device.start_scanning(legacy=True)

    async def stop(self) -> None:
        self.computer.device.remove_listener("advertisement", self._on_advertisement)
        await self.computer.device.stop_scanning(legacy=True)

    def _on_advertisement(self, advertisement: Advertisement) -> None:
        name = advertisement.data.get(AdvertisingData.Type.COMPLETE_LOCAL_NAME)
        listed = advertisement.data.get(AdvertisingData.Type.COMPLETE_LIST_OF_128_BIT_SERVICE_CLASS_UUIDS)
        uuids = [_uuid_string(uuid) for uuid in listed or ()]
        if self.is_allowed_uuid(uuids):
            data = AdvertisementData(name, {}, {}, uuids, None, advertisement.rssi, ())
            address = str(advertisement.address)
            self.computer.names[address] = name
            self.call_detection_callbacks(
                self.create_or_update_device(address, address, name, None, data), data
            )


class Client(BaseBleakClient):
    """Like BlueZ with no pairing agent: a refused read is retried with a stored bond, and never pairs."""

    computer: Computer
    _peer: Peer | None = None

    @property
    def is_connected(self) -> bool:
        return self._peer is not None

    @property
    def mtu_size(self) -> int:
        return self._peer.connection.att_mtu if self._peer else att.ATT_DEFAULT_MTU

    async def connect(self, pair: bool, **kwargs: Any) -> None:
        try:
            self._peer = await self.computer.connect(self.address, self._timeout)
        except BaseBumbleError as error:
            raise TimeoutError from error
        connection = self._peer.connection
        connection.on(connection.EVENT_DISCONNECTION, self._on_disconnection)
        async with self._operation() as peer:
            if self.computer.mtu > connection.att_mtu:
                await peer.request_mtu(self.computer.mtu)
            self.services = BleakGATTServiceCollection()
            for discovered in await peer.discover_services():
                service = BleakGATTService(discovered, discovered.handle, _uuid_string(discovered.uuid))
                self.services.add_service(service)
                for characteristic in await discovered.discover_characteristics():
                    properties = list(gatt_char_props_to_strs(characteristic.properties))
                    self.services.add_characteristic(
                        BleakGATTCharacteristic(
                            characteristic,
                            characteristic.handle,
                            _uuid_string(characteristic.uuid),
                            properties,
                            lambda: 20,
                            service,
                        )
                    )
        if pair:
            await self.pair()

    async def disconnect(self) -> None:
        if self._peer:
            async with self._operation() as peer:
                await peer.connection.disconnect()

    async def pair(self, *args: Any, **kwargs: Any) -> None:
        async with self._operation() as peer:
            if not await self.computer.keys.get(self.address):
                await peer.connection.pair()

    async def unpair(self) -> None:
        await self.computer.keys.delete(self.address)
        await self.disconnect()

    async def read_gatt_char(self, characteristic: BleakGATTCharacteristic, **kwargs: Any) -> bytearray:
        async with self._operation() as peer:
            try:
                return bytearray(await characteristic.obj.read_value())
            except att.ATT_Error:
                if peer.connection.is_encrypted or not await self.computer.keys.get(self.address):
                    raise
            with suppress(hci.HCI_Error):  # The probe has no such key, and will refuse again.
                await peer.connection.encrypt()
            return bytearray(await characteristic.obj.read_value())

    async def write_gatt_char(
        self, characteristic: BleakGATTCharacteristic, data: Any, response: bool
    ) -> None:
        async with self._operation():
            await characteristic.obj.write_value(bytes(data), with_response=response)

    async def start_notify(
        self, characteristic: BleakGATTCharacteristic, callback: NotifyCallback, **kwargs: Any
    ) -> None:
        async with self._operation():
            await characteristic.obj.subscribe(lambda value: callback(bytearray(value)))

    async def stop_notify(self, characteristic: BleakGATTCharacteristic) -> None:
        async with self._operation():
            await characteristic.obj.unsubscribe()

    async def read_gatt_descriptor(self, descriptor: Any, **kwargs: Any) -> bytearray:
        raise BleakError("The probe has no descriptors to read.")

    async def write_gatt_descriptor(self, descriptor: Any, data: Any) -> None:
        raise BleakError("The probe has no descriptors to write.")

    @asynccontextmanager
    async def _operation(self) -> AsyncIterator[Peer]:
        """Converts bumble's exceptions to bleak's."""
        if self._peer is None:
            raise BleakError("Not connected")
        try:
            yield self._peer
        except att.ATT_Error as error:
            raise BleakGATTProtocolError(error.error_code) from error
        except BaseBumbleError as error:
            raise BleakError(str(error)) from error
        except asyncio.CancelledError:
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raise BleakError("Disconnected") from None  # On disconnection bumble cancels pending requests.

    def _on_disconnection(self, reason: int) -> None:
        self._peer = None
        if self._disconnected_callback:
            self._disconnected_callback()
