"""bumble's virtual link and controller, with latency, loss, duplication and range added."""

import asyncio
import dataclasses
import itertools

import numpy as np
from bumble import hci, ll
from bumble.controller import Controller
from bumble.core import PhysicalTransport
from bumble.device import Device
from bumble.host import Host
from bumble.link import LocalLink

LATENCY_S = 0.0075  # The shortest connection interval.
NOTIFICATION = b"\x04\x00\x1b"  # After L2CAP's length: the attribute channel, and the opcode.


class Medium(LocalLink):
    """A real link layer retransmits packets, but the stacks at either end drop notifications when busy."""

    def __init__(self, rng: np.random.Generator) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.in_range = True
        self.loss = 0.0  # Probability that a notification is lost.
        self.duplication = 0.0  # Probability that it arrives twice.
        self.jitter_s = 0.0  # Its greatest extra delay. Order is kept.
        self._rng = rng
        self._last_delivery_s = 0.0

    def send_acl_data(
        self,
        sender_controller: Controller,
        destination_address: hci.Address,
        transport: PhysicalTransport,
        data: bytes,
    ) -> None:
        loop = asyncio.get_running_loop()
        connection = sender_controller.le_connections.get(destination_address)

        def deliver() -> None:
            if self.in_range and sender_controller.le_connections.get(destination_address) is connection:
                LocalLink.send_acl_data(self, sender_controller, destination_address, transport, data)

        copies, delay_s = 1, LATENCY_S
        if data[2:5] == NOTIFICATION:
            lost, repeated, late = self._rng.random(3).tolist()
            copies = 0 if lost < self.loss else 1 + (repeated < self.duplication)
            delay_s += late * self.jitter_s
        self._last_delivery_s = max(self._last_delivery_s + 1e-6, loop.time() + delay_s)
        for _ in range(copies):
            loop.call_at(self._last_delivery_s, deliver)

    def send_advertising_pdu(self, sender_controller: Controller, packet: ll.AdvertisingPdu) -> None:
        if isinstance(packet, ll.AdvInd):  # bumble sends no scan response, so append it here.
            response = sender_controller.le_legacy_advertiser.scan_response_data
            packet = dataclasses.replace(packet, data=packet.data + response)
        if self.in_range:
            super().send_advertising_pdu(sender_controller, packet)


class Transceiver(Controller):
    """A Bluetooth 4.2 controller, like the ESP32's, that gives each new connection a new handle."""

    le_features = Controller.le_features & ~hci.LeFeatureMask.LE_EXTENDED_ADVERTISING

    def __init__(self, medium: Medium, address: str) -> None:
        super().__init__(address, link=medium)
        self._handles = itertools.cycle(range(1, 100))
        self.device = Device(address=hci.Address(address), host=Host(self, self))

    def allocate_connection_handle(self) -> int:
        return next(self._handles)

    def time_out(self) -> None:
        """End every connection by supervision timeout, without telling the peer."""
        for connection in list(self.le_connections.values()):
            self.on_le_disconnected(connection, hci.HCI_ErrorCode.CONNECTION_TIMEOUT_ERROR)

    def on_hci_le_create_connection_cancel_command(
        self, _command: hci.HCI_LE_Create_Connection_Cancel_Command
    ) -> hci.HCI_StatusReturnParameters:
        """Report the cancelled connection as failed. bumble does not, so the caller would hang."""
        if pending := self.pending_le_connection:
            self.pending_le_connection = None
            failure = hci.HCI_LE_Connection_Complete_Event(
                status=hci.HCI_ErrorCode.UNKNOWN_CONNECTION_IDENTIFIER_ERROR,
                connection_handle=0,
                role=hci.Role.CENTRAL,
                peer_address_type=pending.peer_address.address_type,
                peer_address=pending.peer_address,
                connection_interval=0,
                peripheral_latency=0,
                supervision_timeout=0,
                central_clock_accuracy=0,
            )
            asyncio.get_running_loop().call_later(0.001, self.send_hci_packet, failure)
        return hci.HCI_StatusReturnParameters(hci.HCI_ErrorCode.SUCCESS)
