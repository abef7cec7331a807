"""Connects the firmware's `bluetooth` module to bumble, which stands in for NimBLE.

It reproduces the hazards of MicroPython's binding: notifications need no authentication and are truncated
to the MTU, long writes are truncated to the buffer, and a pairing request deletes that address's bond.
"""

import asyncio
import errno
from collections.abc import Callable
from functools import partial

from bumble import att, gatt, hci, smp
from bumble.core import UUID
from bumble.device import Connection
from bumble.keys import KeyStore, PairingKeys
from bumble.pairing import PairingConfig, PairingDelegate

from oxitriage_sim import ble
from oxitriage_sim.board import Board
from oxitriage_sim.medium import Medium, Transceiver

ADDRESS = "F0:0D:00:00:00:01"
DISPLAY = 3

Permission = att.Attribute.Permissions
PERMISSIONS = {
    0x0002: Permission.READABLE,
    0x0008: Permission.WRITEABLE,
    0x0200: Permission.READ_REQUIRES_ENCRYPTION,
    0x0400: Permission.READ_REQUIRES_AUTHENTICATION,
    0x1000: Permission.WRITE_REQUIRES_ENCRYPTION,
    0x2000: Permission.WRITE_REQUIRES_AUTHENTICATION,
}


class FirmwareKeyStore(KeyStore):
    """Gets and sets keys through the firmware's event handler."""

    def __init__(self, board: Board) -> None:
        self._board = board

    def find(self, name: str) -> PairingKeys | None:
        record = self._board.ble.read_bond(ble.OUR_KEYS, 0, self._key(name))
        if not record or not record.ltk_present or record.key_size != 16:
            return None
        return PairingKeys(ltk=PairingKeys.Key(bytes(record.ltk), authenticated=bool(record.authenticated)))

    async def get(self, name: str) -> PairingKeys | None:
        return self.find(name)

    async def get_resolving_keys(self) -> list[tuple[bytes, hci.Address]]:
        return self.resolving_keys()

    def resolving_keys(self) -> list[tuple[bytes, hci.Address]]:
        return [
            (irk, hci.Address(address[1:], hci.AddressType(address[0])))
            for address, irk in self._board.ble.resolving_list.items()
        ]

    async def update(self, name: str, keys: PairingKeys) -> None:
        if key := keys.ltk or keys.ltk_peripheral:
            stack, address = self._board.ble, self._key(name)
            record = stack.record_type(
                peer_addr=tuple(address),
                key_size=16,
                ltk=tuple(key.value),
                ltk_present=1,
                authenticated=key.authenticated,
                sc=keys.ltk is not None,
            )
            stack.raise_event(ble.SET_SECRET, ble.OUR_KEYS, address, bytes(record))
            if keys.irk:
                record.irk, record.irk_present = tuple(keys.irk.value), 1
            stack.raise_event(ble.SET_SECRET, ble.PEER_KEYS, address, bytes(record))
            stack.add_to_resolving_list(record)

    async def delete(self, name: str) -> None:
        for kind in (ble.OUR_KEYS, ble.PEER_KEYS):
            self._board.ble.raise_event(ble.SET_SECRET, kind, self._key(name), None)

    @staticmethod
    def _key(name: str) -> bytes:
        address = hci.Address(name)
        return bytes([not address.is_public]) + bytes(address)


class PasskeyDisplay(PairingDelegate):
    """Asks the firmware for the passkey during pairing."""

    def __init__(self, board: Board, connection: Connection) -> None:
        super().__init__(PairingDelegate.IoCapability(board.ble.settings.get("io", 3)))
        self.passkey: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._board = board
        self._connection = connection

    async def accept(self) -> bool:
        await FirmwareKeyStore(self._board).delete(str(self._connection.peer_address))
        return True

    async def generate_passkey(self) -> int:
        self._board.ble.raise_event(ble.PASSKEY_ACTION, self._connection.handle, DISPLAY, 0)
        return await self.passkey


class Peripheral:
    def __init__(self, board: Board, medium: Medium, on_radio_lost: Callable[[], None]) -> None:
        self.notify_error: int | None = None  # Every notification fails with this errno.
        self.passkey_error: int | None = None  # `gap_passkey` fails with this errno.
        self.transceiver = Transceiver(medium, ADDRESS)
        self._board = board
        self._on_radio_lost = on_radio_lost
        self._ble = board.ble
        self._changed = asyncio.Event()
        self._characteristics: dict[int, gatt.Characteristic[bytes]] = {}
        self._connections: dict[int, Connection] = {}
        self._display: PasskeyDisplay | None = None
        self._key_store = FirmwareKeyStore(board)
        self._tasks: set[asyncio.Task[None]] = set()
        self._device = device = self.transceiver.device
        device.keystore = self._key_store
        device.pairing_config_factory = self._pairing_config
        device.on(device.EVENT_CONNECTION, self._on_connection)

    async def serve(self) -> None:
        await self._device.power_on()
        self._board.attach(self)
        while True:
            await self._changed.wait()
            self._changed.clear()
            self._register()
            self._device.address_resolver = smp.AddressResolver(self._key_store.resolving_keys())
            if self._ble.on and self._ble.advertisement:
                interval_us, data, response = self._ble.advertisement
                await self._device.start_advertising(
                    advertising_data=data,
                    scan_response_data=response,
                    advertising_interval_min=interval_us / 1000,
                    advertising_interval_max=interval_us / 1000,
                )
            else:
                await self._device.stop_advertising()

    def refresh(self) -> None:
        if self._connections and (self._ble is not self._board.ble or not self._ble.on):
            self._connections.clear()
            self._on_radio_lost()
        self._ble = self._board.ble
        self._changed.set()

    def notify(self, central: int | None, handle: int, data: bytes) -> None:
        """Notify one central, even if it has not subscribed. With None, notify all subscribers."""
        server, characteristic = self._device.gatt_server, self._characteristics.get(handle)
        if central is None:
            for connection in self._connections.values():
                subscriptions = server.subscribers.get(connection, {})
                if characteristic and any(subscriptions.get(characteristic.handle, b"")):
                    self.notify(connection.handle, handle, data)
            return
        if central not in self._connections or not characteristic:
            raise OSError(ble.ENOTCONN, "ENOTCONN")
        if self.notify_error is not None:
            raise OSError(self.notify_error, errno.errorcode.get(self.notify_error, ""))
        connection = self._connections[central]
        notification = att.ATT_Handle_Value_Notification(
            attribute_handle=characteristic.handle, attribute_value=data[: connection.att_mtu - 3]
        )
        server.send_gatt_pdu(connection, bytes(notification))

    def disconnect(self, central: int) -> bool:
        if connection := self._connections.get(central):
            task = asyncio.create_task(connection.disconnect())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return connection is not None

    def passkey(self, central: int, passkey: int) -> None:
        if self.passkey_error is not None:
            raise OSError(self.passkey_error, errno.errorcode.get(self.passkey_error, ""))
        if self._display:
            self._display.passkey.set_result(passkey)

    def _register(self) -> None:
        """Add the GATT services once, since every boot registers the same ones."""
        if self._characteristics:
            return
        for uuid, attributes in self._ble.services:
            for attribute in attributes:
                self._characteristics[attribute.handle] = gatt.Characteristic(
                    UUID.from_bytes(attribute.uuid),
                    gatt.Characteristic.Properties(attribute.flags & 0xFF),
                    Permission(sum(bit for flag, bit in PERMISSIONS.items() if attribute.flags & flag)),
                    att.AttributeValue(
                        partial(self._read, attribute.handle), partial(self._write, attribute.handle)
                    ),
                )
            members = [self._characteristics[attribute.handle] for attribute in attributes]
            self._device.add_service(gatt.Service(UUID.from_bytes(uuid), members))

    def _read(self, handle: int, connection: Connection) -> bytes:
        return self._permitted(handle, 0x0002, att.ErrorCode.READ_NOT_PERMITTED).value

    def _write(self, handle: int, connection: Connection, data: bytes) -> None:
        attribute = self._permitted(handle, 0x0008, att.ErrorCode.WRITE_NOT_PERMITTED)
        attribute.value = data[: attribute.size]
        self._raise_event(connection, ble.WRITTEN, handle)

    def _permitted(self, handle: int, flag: int, refusal: att.ErrorCode) -> ble.Attribute:
        attribute = self._ble.attributes.get(handle)
        if attribute is None or not attribute.flags & flag:
            raise att.ATT_Error(refusal)
        return attribute

    def _pairing_config(self, connection: Connection) -> PairingConfig:
        self._display = PasskeyDisplay(self._board, connection)
        sc, mitm, bond = (self._ble.settings.get(name, False) for name in ("le_secure", "mitm", "bond"))
        return PairingConfig(sc, mitm, bond, self._display, PairingConfig.AddressType.RANDOM)

    def _raise_event(self, connection: Connection, event: int, *data: object) -> None:
        if self._connections.get(connection.handle) is connection:
            self._ble.raise_event(event, connection.handle, *data)

    def _on_connection(self, connection: Connection) -> None:
        self._connections[connection.handle] = connection
        self._ble.advertisement = None
        address = (1, bytes(connection.peer_address))

        def on_disconnection(reason: int) -> None:
            self._raise_event(connection, ble.DISCONNECT, *address)
            self._connections.pop(connection.handle, None)

        def on_security(*_: object) -> None:
            # bumble counts any encrypted link as authenticated. NimBLE excludes Just Works pairing.
            session = self._device.smp_manager.sessions.get(connection.handle)
            keys = self._key_store.find(str(connection.peer_address))
            if session:
                authenticated = session.pairing_method != smp.PairingMethod.JUST_WORKS
            else:
                authenticated = bool(keys and keys.ltk and keys.ltk.authenticated)
            encrypted = connection.is_encrypted
            connection.authenticated = authenticated and encrypted
            state = (encrypted, connection.authenticated, keys is not None, 16 * encrypted)
            if not session or session.completed:  # In pairing, NimBLE stores the keys and then reports.
                self._raise_event(connection, ble.ENCRYPTION_UPDATE, *state)

        connection.on(connection.EVENT_DISCONNECTION, on_disconnection)
        connection.on(connection.EVENT_CONNECTION_ENCRYPTION_CHANGE, on_security)
        connection.on(connection.EVENT_PAIRING, on_security)
        connection.on(connection.EVENT_PAIRING_FAILURE, on_security)
        connection.on(
            connection.EVENT_CONNECTION_ATT_MTU_UPDATE,
            lambda: self._raise_event(connection, ble.MTU_EXCHANGED, connection.att_mtu),
        )
        self._raise_event(connection, ble.CONNECT, *address)
