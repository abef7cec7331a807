"""The back end of the fake navigator.bluetooth: the shipped firmware, over the simulator's radio.

Pairing is real, so the firmware itself refuses a wrong passkey and withholds its samples.
"""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bleak import BleakClient, BleakScanner
from bleak.exc import BleakError, BleakGATTProtocolError

from oxitriage_sim.child import named_child
from oxitriage_sim.probe import Commissioning, VirtualProbe

PASSKEY = Commissioning().passkey
ABOUT_87 = re.compile("8[678]")  # The SpO2 of the child with pneumonia, on a screen.
STEP_S, SLOW_STEP_S = 0.3, 0.02  # Probe time per 0.1 s of page time.
READING_BY_S = 5.5  # A clean check has a reading from 3 s, and ends at 8.


class Radio:
    def __init__(self, context, child="pneumonia", probe=None):
        self.probe = probe or VirtualProbe(named_child(child))
        self.never_finishes = (
            False  # Once there is a reading, slow the probe so that the measurement does not end.
        )
        self.reachable = True
        self._listened_s = 0.0
        self.packets_received = self.choices = self.connections = self.disconnections = self.overlaps = 0
        self._thread = ThreadPoolExecutor(1)  # Playwright is running a loop in this one.
        self.air = self._thread.submit(lambda: self.probe.air).result()
        self.computer = self.air.computer
        self._device = self._client = None
        self._packets = []
        context.expose_function("radio", self._answer)
        context.add_init_script(path=Path(__file__).with_name("bluetooth.js"))

    def close(self):
        self._thread.submit(self.probe.close).result()

    def run(self, work):
        return self._thread.submit(self.air.loop.run_until_complete, work).result()

    def _answer(self, name, *args):
        try:
            return self.run(getattr(self, f"_{name}")(*args)) or {}
        except (BleakError, OSError):
            return {"error": "SecurityError" if name == "read" else "NetworkError"}

    async def _choose(self, filters):
        def is_listed(device, advert):
            return any(
                set(wanted.get("services", [])) <= set(advert.service_uuids)
                and (advert.local_name or "").startswith(wanted.get("namePrefix", ""))
                for wanted in filters
            )

        await self._disconnect()  # A page that was killed has left its connection open.
        self.choices += 1
        self._device = await BleakScanner.find_device_by_filter(
            is_listed, backend=self.computer.scanner_backend
        )
        return {"error": not self._device, "name": self._device and self._device.name}

    async def _find(self, service, uuid):
        return {"error": not self._client.services.get_service(service).get_characteristic(uuid)}

    async def _connect(self):
        if not self.reachable:
            raise TimeoutError
        self._client = BleakClient(self._device, timeout=2, backend=self.computer.client_backend)
        await self._client.connect()
        self.connections += 1

    async def _disconnect(self):
        self._packets.clear()
        if self._client:
            self.disconnections += self._client.is_connected
            await self._client.disconnect()

    async def _read(self, uuid):
        """As Android does: a refused read makes it ask for the passkey, and read again."""
        try:
            await self._client.read_gatt_char(uuid)
        except BleakGATTProtocolError:
            await self._client.pair()
            await self._client.read_gatt_char(uuid)

    async def _subscribe(self, uuid):
        self._listened_s = 0.0
        await self._client.start_notify(uuid, lambda _, data: self._packets.append([uuid, list(data)]))

    async def _write(self, uuid, data):
        assert len(data) <= 20
        await self._client.write_gatt_char(uuid, bytes(data), response=True)

    async def _listen(self):
        step_s = SLOW_STEP_S if self.never_finishes and self._listened_s > READING_BY_S else STEP_S
        self._listened_s += step_s
        await asyncio.sleep(step_s)
        packets, self._packets = self._packets, []
        self.packets_received += len(packets)
        return {"packets": packets, "connected": self._client.is_connected}

    async def _overlap(self):
        self.overlaps += 1
