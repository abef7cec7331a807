"""A stand-in for REDCap's record import, which gives the replies that its users have recorded.

It learns its fields from a data dictionary, as a real project does. No live server has been tried.
"""

import csv
import io
import json
import re
from urllib.parse import parse_qsl

from tests.host.hub.exports.local_server import serving

TOKEN = "0123456789ABCDEF" * 2
UNKNOWN = "The following fields were not found in the project as real data fields"
INVALID = "The value you provided could not be validated because it does not follow the expected format."
# From REDCap's Project::$reserved_field_names.
RESERVED = re.findall(
    r"\w+",
    """redcap_event_name redcap_csrf_token redcap_survey_timestamp redcap_survey_identifier
    redcap_survey_return_code redcap_data_access_group redcap_repeat_instance redcap_repeat_instrument
    hidden_edit_flag instance submit new return continue case switch class enum catch throw document super
    focus elements action event_id""",
)


class FakeRedcap:
    def __init__(self, dictionary):
        rows = list(csv.reader(io.StringIO(dictionary)))[1:]
        self.fields = {row[0]: row for row in rows}
        assert len(self.fields) == len(rows)
        assert not self.fields.keys() & {*RESERVED, *(f"{row[1]}_complete" for row in rows)}
        self.records, self.sizes = {}, []
        self.scripted = []
        """Scripted replies, used first. None means a normal reply; "drop" imports and then disconnects."""

    def is_valid(self, name, value):
        _, _, _, kind, _, choices, _, validation, *_ = self.fields[name]
        if kind in ("yesno", "dropdown"):
            return value in (
                ("0", "1") if kind == "yesno" else [c.split(",")[0].strip() for c in choices.split("|")]
            )
        patterns = {"number": r"[-+]?\d*\.?\d+([eE][-+]?\d+)?", "date_ymd": r"\d{4}-\d\d-\d\d"}
        return re.fullmatch(patterns.get(validation, "(?s).*"), value)

    def reply(self, form):
        if form.get("token") != TOKEN:
            return 403, {"error": "You do not have permissions to use the API"}
        assert (form["content"], form["format"], form["type"], form["forceAutoNumber"]) == (
            "record",
            "json",
            "flat",
            "false",
        )
        batch, key = json.loads(form["data"]), next(iter(self.fields))
        if not isinstance(batch, list):
            return 200, {"count": 0}
        self.sizes.append(len(batch))
        if unknown := sorted({name for record in batch for name in record} - set(self.fields)):
            return 400, {"error": f"{UNKNOWN}: {', '.join(unknown)}"}
        lines = io.StringIO()
        csv.writer(lines, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
            (record[key], name, value, INVALID)
            for record in batch
            for name, value in record.items()
            if value and not self.is_valid(name, value)
        )
        if lines.getvalue():
            return 400, {"error": lines.getvalue()}
        for record in batch:
            kept = {
                name: value
                for name, value in record.items()
                if value or form.get("overwriteBehavior") == "overwrite"
            }
            self.records.setdefault(record[key], {}).update(kept)
        return 200, [record[key] for record in batch] if form.get("returnContent") == "ids" else {
            "count": len(batch)
        }

    def _answer(self, _method, _address, _headers, body):
        scripted = self.scripted.pop(0) if self.scripted else None
        reply = scripted if isinstance(scripted, tuple) else self.reply(dict(parse_qsl(body.decode())))
        return None if scripted == "drop" else reply

    def serving(self):
        return serving(self._answer, "/api/")
