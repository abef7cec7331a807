"""NimBLE's record of a bond, `struct ble_store_value_sec`, which MicroPython hands to the firmware."""

from ctypes import LittleEndianStructure, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

_KEYS: list[Any] = [
    ("key_size", c_uint8),
    ("ediv", c_uint16),
    ("rand_num", c_uint64),
    ("ltk", c_uint8 * 16),
    ("ltk_present", c_uint8, 1),
    ("irk", c_uint8 * 16),
    ("irk_present", c_uint8, 1),
    ("csrk", c_uint8 * 16),
    ("csrk_present", c_uint8, 1),
]
_ADDRESS: list[Any] = [("peer_addr", c_uint8 * 7)]
_FLAGS: list[Any] = [("authenticated", c_uint8, 1), ("sc", c_uint8, 1)]


class ShortRecord(LittleEndianStructure):
    """80 bytes, in MicroPython 1.23."""

    _fields_ = (*_ADDRESS, *_KEYS, *_FLAGS)


class Record(LittleEndianStructure):
    """88 bytes, in later versions."""

    _fields_ = (*_ADDRESS, ("bond_count", c_uint16), *_KEYS, ("sign_counter", c_uint32), *_FLAGS)
