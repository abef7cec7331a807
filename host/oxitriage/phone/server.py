"""Serves a built site on this machine. A browser gives Bluetooth and offline storage to localhost."""

import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from oxitriage.errors import BadInput


class _Files(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    # The system's own table may lack these, and a browser refuses a script or module of another type.
    extensions_map = {  # noqa: RUF012
        ".css": "text/css",
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
        ".webmanifest": "application/manifest+json",
    }

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # On Windows it would allow binding a port in use.


def site_server(site: Path, port: int) -> ThreadingHTTPServer:
    """Listening on loopback alone. Port 0 takes any free one."""
    try:
        return _Server(("127.0.0.1", port), partial(_Files, directory=site))
    except OSError as error:
        raise BadInput(
            f"Cannot listen on port {port} ({error.strerror}): choose another with --port."
        ) from None
