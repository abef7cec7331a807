"""Opens a serial port, with a clear error on each operating system if that fails."""

import errno

import serial

from oxitriage.errors import BadInput
from oxitriage.links.line import READ_S

_MISSING = "does not exist: check that the device is plugged in, or press its reset button"
_IN_USE = "is in use by another program"
_BY_NUMBER = {
    errno.ENOENT: _MISSING,
    errno.EACCES: "is not yours to open: on Linux, join the dialout group",
    errno.EBUSY: _IN_USE,
    errno.EAGAIN: _IN_USE,
}
# On Windows pyserial gives no errno, only the cause's repr. A port in use is "access denied" there.
_BY_NAME = {"FileNotFoundError(": _MISSING, "PermissionError(": _IN_USE}


def open_port(name: str, baud: int) -> serial.Serial:
    try:
        return serial.serial_for_url(name, baud, timeout=READ_S, write_timeout=1, exclusive=True)
    except (OSError, ValueError) as error:
        raise BadInput(f"The port {name} {_failure_reason(error)}.") from error


def port_error(name: str) -> BadInput:
    """The error for a port that another library could not open, and did not say why."""
    try:
        open_port(name, 9600).close()
    except BadInput as error:
        return error
    return BadInput(f"The port {name} was busy: try again.")


def _failure_reason(error: Exception) -> str:
    named = (reason for name, reason in _BY_NAME.items() if name in str(error))
    return _BY_NUMBER.get(getattr(error, "errno", 0)) or next(named, f"cannot be opened ({error})")
