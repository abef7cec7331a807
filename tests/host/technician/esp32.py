"""A board on a loopback port: an ESP32's loader for real esptool, then a real MicroPython for mpremote."""

import hashlib
import os
import select
import socket
import struct
import subprocess
import threading
import tty
import zlib
from contextlib import suppress

from tests import toolchain

SYNC, READ_REG, MEM_END, SECURITY_INFO = 0x08, 0x0A, 0x06, 0x14
DEFLATE_BEGIN, DEFLATE_DATA, MD5, ERASE = 0x10, 0x11, 0x13, 0xD0
MAGIC_REGISTER, SPI_DATA = 0x40001000, (0x3FF42080, 0x60002058)
FLASH_ID = 0x1640EF  # 4 MB
UNAME = """import os, sys
class Os:
    machine = "Generic module with {chip}"
    def uname(self): return self
    def __getattr__(self, name, real=os): return getattr(real, name)
sys.modules["os"] = Os()
"""


class Loader:
    """The serial protocol of the ROM and of esptool's stub, as far as writing and hashing flash."""

    def __init__(self, *, stuck_at=None, chip_id=0):
        self.chip_id = chip_id
        self.flash = bytearray(b"\x5a" * (4 << 20))
        self.stuck_at = stuck_at
        self.stub = False

    def serve(self, connection):
        waiting = b""
        while data := connection.recv(65536):
            *frames, waiting = (waiting + data).split(b"\xc0")
            for frame in filter(None, frames):
                for reply in self.answer(frame.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")):
                    escaped = reply.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
                    connection.sendall(b"\xc0" + escaped + b"\xc0")

    def answer(self, frame):
        command, payload, value, result = frame[1], frame[8:], 0, b""
        words = struct.unpack_from(f"<{min(len(payload) // 4, 4)}I", payload)
        status = b"\1\5" if command == SECURITY_INFO and not self.chip_id else b"\0\0"
        if command == SECURITY_INFO and self.chip_id:  # The original ESP32 does not know this command.
            result = struct.pack("<IB7xII", 0, 0, self.chip_id, 0)
        elif command == SYNC:
            value = 0x20120707
        elif command == READ_REG:
            value = {MAGIC_REGISTER: 0x00F01D83, **dict.fromkeys(SPI_DATA, FLASH_ID)}.get(words[0], 0)
        elif command == ERASE:
            self.flash[:] = b"\xff" * len(self.flash)
        elif command == DEFLATE_BEGIN:
            self.at, self.inflater = words[3], zlib.decompressobj()
        elif command == DEFLATE_DATA:
            data = self.inflater.decompress(payload[16:])
            self.flash[self.at : self.at + len(data)] = data
            self.at += len(data)
            if self.stuck_at:
                self.flash[self.stuck_at] ^= 0xFF * (self.at - len(data) <= self.stuck_at < self.at)
        elif command == MD5:
            result = hashlib.md5(self.flash[words[0] : words[0] + words[1]]).digest()
        body = result + status + (b"" if self.stub else b"\0\0")
        replies = [struct.pack("<BBHI", 1, command, len(body), value) + body] * (8 if command == SYNC else 1)
        self.stub |= command == MEM_END
        return replies + [b"OHAI"] * (command == MEM_END)


class Repl:
    """MicroPython's unix port at its prompt, with a folder for its files."""

    def __init__(self, folder, prelude="pass", chip="ESP32"):
        self.folder, self.prelude = folder, UNAME.format(chip=chip) + prelude

    def serve(self, connection):
        ours, theirs = os.openpty()
        tty.setraw(theirs)
        command = [toolchain.micropython(), "-i", "-c", self.prelude]
        with subprocess.Popen(
            command, cwd=self.folder, stdin=theirs, stdout=theirs, stderr=theirs
        ) as process:
            try:
                while True:
                    ready = select.select([connection, ours], [], [])[0]
                    if ours in ready:
                        connection.sendall(os.read(ours, 4096))
                    if connection in ready:
                        if not (data := connection.recv(4096)):
                            break
                        os.write(ours, data)
            finally:
                process.kill()
                os.close(ours)
                os.close(theirs)


def plug_in(*stages):
    """The URL of a port on which each server in `stages` handles one connection, in turn."""
    server = socket.create_server(("127.0.0.1", 0))

    def serve():
        with server:
            for stage in stages:
                with server.accept()[0] as connection, suppress(ConnectionError):
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    stage.serve(connection)

    toolchain.micropython()
    threading.Thread(target=serve, daemon=True).start()
    return f"socket://127.0.0.1:{server.getsockname()[1]}"
