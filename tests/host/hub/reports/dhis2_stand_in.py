"""A stand-in for DHIS2's data value import, as 2.37, 2.38 and 2.43 do it. No live server has been tried.

It follows the developer guide (web-api/data.md), and dhis2-core's DataValueImportConflict, ErrorCode,
DefaultDataEntryService and DataEntryIO. The errors from E8000 have their arguments, in our wording.
"""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.host.hub.exports.local_server import serving

TOKEN = "d2pat_" + "0123456789" * 4 + "ab"
DATA_SET, NORTH, SOUTH, ELSEWHERE = "DataSet0001", "UnitNorth01", "UnitSouth01", "UnitOther01"
VISITS, DIARRHOEA, ANTIBIOTIC, STRANGER = "Visits00001", "Diarrhoea01", "Antibiotic1", "Stranger001"
DEFAULT, GIRLS, BOYS = "HllvX50cXC0", "ComboGirls1", "ComboBoys01"
NAMES = {
    DATA_SET: "Community\nmonthly",
    NORTH: "NORTH",
    SOUTH: "South health post",
    VISITS: "Visits",
    DIARRHOEA: "Diarrhoea",
    ANTIBIOTIC: "iCCM antibiotics",
    DEFAULT: "default",
    GIRLS: "Female",
    BOYS: "Male",
}
COMBOS = {VISITS: [DEFAULT], DIARRHOEA: [GIRLS, BOYS], ANTIBIOTIC: [DEFAULT]}


def mapping_for(sites):
    """A mapping in which every site reports as one unit."""
    head = f'format = "oxitriage-dhis2"\nformat_version = 1\ndata_set = "{DATA_SET}"\n[sites]\n'
    return head + "".join(f'"{site}" = "{NORTH}"\n' for site in sites) + f'[counts]\nvisits = "{VISITS}"\n'


def named(uid):
    return {"id": uid, "name": NAMES[uid]}


def category_combo(*combos):
    return {"categoryCombo": {"categoryOptionCombos": [*map(named, combos)]}}


def web_message(status, message):
    return status, {"httpStatusCode": status, "status": "ERROR", "message": message}


class FakeDhis2:
    def __init__(self, version):
        self.version, self.calendar = version, "iso8601"
        self.values, self.approved = {}, set()
        """Values by unit, period, element and combo; and the units whose data is approved."""
        self.requests, self.scripted = [], []
        """As for REDCap's stand-in, but only for imports."""

    def serving(self):
        return serving(self._reply, "/dhis")

    def _reply(self, method, address, headers, body):
        path, query = urlsplit(address).path, dict(parse_qsl(urlsplit(address).query))
        self.requests.append((method, address))
        if headers["Authorization"] != f"ApiToken {TOKEN}":
            return web_message(401, "The API token does not exist")
        if (method, path) != ("POST", "/dhis/api/dataValueSets"):
            return self._metadata(path.removeprefix("/dhis/api/"), query)
        if headers["Content-Type"] != "application/json":
            return web_message(415, "Unsupported Media Type")
        scripted = self.scripted.pop(0) if self.scripted else None
        reply = scripted if isinstance(scripted, tuple) else self._import(json.loads(body), query)
        return None if scripted == "drop" else reply

    def _metadata(self, path, query):
        if path == "system/info":
            return 200, {"version": f"2.{self.version}.0", "calendar": self.calendar}
        if path == "dataSets":
            assert (query["filter"], query["paging"]) == ("periodType:eq:Monthly", "false")
            return 200, {"dataSets": [named(DATA_SET), {"id": "DataSet0002", "name": "Stock"}]}
        if path != f"dataSets/{DATA_SET}":
            return 404, b"<html>Not found</html>"
        # The data set overrides each element's own categories.
        elements = [
            {"dataElement": named(element) | category_combo(DEFAULT), **category_combo(*combos)}
            for element, combos in COMBOS.items()
        ]
        parts = {"organisationUnits": [named(NORTH), named(SOUTH)], "dataSetElements": elements}
        return 200, named(DATA_SET) | {"periodType": "Monthly"} | category_combo(DEFAULT) | parts

    def _import(self, sent, query):
        assert "completeDate" not in sent  # Even a dry run would act on it.
        assert all(isinstance(value["value"], str) for value in sent["dataValues"])
        keys = [
            (sent["orgUnit"], sent["period"], value["dataElement"], value.get("categoryOptionCombo", DEFAULT))
            for value in sent["dataValues"]
        ]
        check = self._whole_group if self.version >= 43 else self._value_by_value
        status, conflicts, refused = check(sent, keys, query)
        counts = {"imported": 0, "updated": 0, "ignored": len(refused), "deleted": 0}
        for index, (key, value) in enumerate(zip(keys, sent["dataValues"], strict=True)):
            if index not in refused:
                counts[self._store(key, value, is_dry=query.get("dryRun") == "true")] += 1
        summary = {"responseType": "ImportSummary", "status": status, "importCount": counts}
        summary |= {"conflicts": conflicts, "dataSetComplete": "false"}
        if self.version < 38:
            return 200, summary
        if status == "SUCCESS":
            return 200, {"status": "OK", "message": "Import was successful.", "response": summary}
        message = "One more conflicts encountered, please check import summary."
        return 409, {"httpStatusCode": 409, "status": status, "message": message, "response": summary}

    def _store(self, key, value, *, is_dry):
        """Before 2.43 a zero deletes, unless the element says that zeros are significant."""
        stored = dict(self.values) if is_dry else self.values
        if value.get("deleted") or (value["value"] == "0" and self.version < 43):
            return "ignored" if stored.pop(key, None) is None else "deleted"
        before, stored[key] = stored.get(key), value["value"]
        if self.version >= 43:
            return "updated"
        return "imported" if before is None else "ignored" if before == value["value"] else "updated"

    def _value_by_value(self, sent, keys, query):
        if sent["dataSet"] != DATA_SET:
            message = f"Data set not found or not accessible: `{sent['dataSet']}`"
            return (
                "ERROR",
                [{"object": sent["dataSet"], "value": message, "errorCode": "E7600"}],
                range(len(keys)),
            )
        faults = {}
        for index, key in enumerate(keys):
            if fault := self._fault_of(key, {name for name, value in query.items() if value == "true"}):
                faults.setdefault(fault, []).append(index)
        conflicts = [
            {"object": uid, "value": message, "errorCode": code, "indexes": indexes}
            for (code, uid, message), indexes in faults.items()
        ]
        return (
            "WARNING" if faults else "SUCCESS",
            conflicts,
            [index for found in faults.values() for index in found],
        )

    def _fault_of(self, key, options):
        unit, period, element, combo = key
        if element not in (*COMBOS, STRANGER):
            return "E7610", element, f"Data element not found or not accessible: `{element}`"
        if element == STRANGER and "strictDataElements" in options:
            return "E7633", element, f"Data element: `{element}` is not part of dataset: `{DATA_SET}`"
        if combo not in COMBOS.get(element, [DEFAULT]) and "strictCategoryOptionCombos" in options:
            message = f"Category option combo: `{combo}` must be part of category combo of data element: "
            return "E7634", combo, f"{message}`{element}`"
        if unit not in (NORTH, SOUTH) and "strictOrganisationUnits" in options:
            message = (
                f"Data element: `{element}` must be assigned through data sets to organisation unit: `{unit}`"
            )
            return "E7636", unit, message
        if unit in self.approved:
            return "E7642", unit, f"Data already approved for data set: `{DATA_SET}` period: `{period}`"
        return None

    def _whole_group(self, sent, keys, _query):
        """The first fault refuses every value."""
        data_set, unit = sent["dataSet"], sent["orgUnit"]
        strangers = [element for _, _, element, _ in keys if data_set != DATA_SET or element not in COMBOS]
        misfits = [key[2:] for key in keys if key[3] not in COMBOS.get(key[2], ())]
        if strangers:
            code, message = (
                "E8020",
                f"Data set {data_set} does not have data element(s) `[{', '.join(strangers)}]`",
            )
        elif unit not in (NORTH, SOUTH):
            code, message = "E8022", f"Data set {data_set} not usable with org unit(s) `[{unit}]`"
        elif misfits:
            code, message = "E8024", "Data element {} not usable with combo(s) `[{}]`".format(*misfits[0])
        elif unit in self.approved:
            code, message = "E8033", f"Already approved: {unit}"
        elif len(set(keys)) < len(keys):
            code, message = "E8128", "Values affect the same data value"
        else:
            return "SUCCESS", [], ()
        indexes = list(range(len(keys)))
        return "ERROR", [{"value": message, "errorCode": code, "indexes": indexes}], indexes
