"""Firmware for the probe: MicroPython on an ESP32 with a MAX30102."""

VERSION = "0.2.0"
