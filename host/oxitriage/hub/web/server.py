"""Runs the hub until it is stopped."""

import os
import socket
import ssl
import sys
from pathlib import Path

import uvicorn

from oxitriage.errors import BadInput
from oxitriage.hub.storage.programme import LOOPBACK, Hub
from oxitriage.hub.web.application import FOLDER_VARIABLE, SITE_VARIABLE, worker_app


def require_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise BadInput(f"Cannot listen on {host}, port {port}: {cause}.") from None


def require_certificate_pair(certificate: Path | None, key: Path | None) -> None:
    if key and not certificate:
        raise BadInput("--key needs its --certificate.")
    try:
        if certificate:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key)
    except OSError:
        raise BadInput(
            "The certificate and its key must be readable PEM files that belong together."
        ) from None


def serve(
    hub: Hub,
    *,
    host: str,
    port: int,
    workers: int = 1,
    site: Path | None,
    certificate: Path | None = None,
    key: Path | None = None,
    proxy: str = "127.0.0.1",
) -> None:
    os.environ[FOLDER_VARIABLE], os.environ[SITE_VARIABLE] = str(hub.folder), str(site or "")
    hub.database.close()
    if host not in LOOPBACK and not certificate:
        print("This port speaks plain HTTP: let only the HTTPS proxy reach it.", file=sys.stderr)
    shown = f"[{host}]" if ":" in host else host
    print(
        f"The hub is at {'https' if certificate else 'http'}://{shown}:{port}/ (Ctrl-C stops it).",
        file=sys.stderr,
    )
    uvicorn.run(
        f"{worker_app.__module__}:{worker_app.__name__}",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        forwarded_allow_ips=proxy,
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_keep_alive=150,  # Longer than proxies keep an idle connection, so that they hang up first.
        timeout_worker_healthcheck=120,  # The default kills a worker that is merely busy for 5 s.
        timeout_graceful_shutdown=10,
    )
