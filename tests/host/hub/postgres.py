"""A real PostgreSQL for this process, reached only through a socket in a closed folder."""

import atexit
import itertools
import os
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from unittest import mock

import psycopg

from tests import toolchain

_PIN = "postgresql==17.10"
_numbers = itertools.count()


@cache
def _server(durable):
    prefix = toolchain.conda(_PIN)
    folder = Path(tempfile.mkdtemp(prefix="oxitriage-pg-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    account = {}
    if os.geteuid() == 0:  # PostgreSQL will not run as root, and "nobody" may not be let into the clone.
        account = {"user": "nobody", "extra_groups": []}
        shutil.chown(folder, "nobody")
        if subprocess.run(["test", "-x", prefix / "bin" / "postgres"], cwd=folder, **account).returncode:
            with mock.patch.object(toolchain, "TOOLS", folder):  # A copy would still look in the old place.
                prefix = toolchain.conda(_PIN)

    def run(program, *args):
        command = [prefix / "bin" / program, "-D", folder / "data", *args]
        subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **account)

    run("initdb", "--no-sync", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C")
    options = f"-k {folder} -c listen_addresses= -c fsync={'on' if durable else 'off'}"
    run("pg_ctl", "start", "--wait", "--log", folder / "log", "-o", options)
    atexit.register(run, "pg_ctl", "stop", "--mode=immediate")
    return folder


def new_database(*, durable=False):
    """The URL of a new, empty database. Only benchmarks need durable commits."""
    folder, name = _server(durable), f"hub{next(_numbers)}"
    with psycopg.connect(host=str(folder), user="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} STRATEGY file_copy")
    return f"postgresql://postgres@/{name}?host={folder}"
