"""The real hub, at the other end of the phone's messages."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from sqlalchemy import select

from oxitriage import history
from oxitriage.hub.patients.histories import facts_of
from oxitriage.hub.storage import schema
from oxitriage.hub.storage.programme import open_hub
from tests.host.hub.clients import count, wait_for


class Programme:
    """Runs `oxitriage hub` commands on one hub's folder."""

    def __init__(self, cli, folder, *addresses, backup=None):
        self._cli, self.folder = cli, folder
        if backup:
            assert cli("hub", "restore", backup, folder, "--hub-lost").status == 0
        else:
            self("init", "--name", "River district", *addresses)

    def __call__(self, command, *args):
        done = self._cli("hub", command, self.folder, *args)
        assert done.status == 0, done.err
        return done.out.strip().splitlines()[-1] if done.out.strip() else ""

    def count(self, table):
        with open_hub(self.folder) as hub:
            return count(hub, table)

    @contextmanager
    def writing(self):
        with open_hub(self.folder) as hub, hub.database.writing() as connection:
            yield connection

    def children(self):
        with self.writing() as connection:
            facts = facts_of(connection, connection.scalars(select(schema.children.c.id)).all())
        return {child.details.name: child for child in history.read(facts)}

    def answer(self, phone, folder):
        """Carries a file from the phone's sending screen, and the reply back. Returns the reply."""
        carried = phone.download("sending.save_file", tempfile.mkdtemp(dir=folder))
        self("import", carried, "--receipts", replies := carried.with_suffix(".replies"))
        phone.choose_file(reply := next(replies.iterdir()).read_bytes())
        phone.sees("sending.receipt_taken")
        return reply

    def signed(self, document):
        with open_hub(self.folder) as hub:
            return json.dumps(hub.keys.sign(json.dumps(document))).encode()

    @contextmanager
    def serving(self, port, site):
        args = ["hub", "serve", self.folder, "--port", str(port), "--app", site]
        with subprocess.Popen([sys.executable, "-m", "oxitriage", *args], stderr=subprocess.DEVNULL) as hub:
            try:
                wait_for(f"http://127.0.0.1:{port}", lambda: hub.poll() is None)
                yield
            finally:
                hub.kill()
