"""DHIS2's Web API, from version 2.37. The sources are listed in docs/supervisor/reports.md."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from oxitriage.errors import BadInput
from oxitriage.hub.exports.remote import Server, json_of

# Without these, a server before 2.43 stores a value that its data set's form will never show.
_STRICT_CHECKS = (
    "strictPeriods",
    "strictDataElements",
    "strictOrganisationUnits",
    "strictCategoryOptionCombos",
    "strictAttributeOptionCombos",
)
_COMBO = "categoryCombo[categoryOptionCombos[id,name]]"
_DATA_SET_FIELDS = (
    f"id,name,periodType,organisationUnits[id,name,code],{_COMBO},"
    f"dataSetElements[{_COMBO},dataElement[id,name,code,{_COMBO}]]"
)


class _Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


ReplyT = TypeVar("ReplyT", bound=_Reply)


class Named(_Reply):
    id: str = Field(pattern=r"^[A-Za-z0-9]{11}$")
    name: str = ""
    code: str | None = None


class CategoryCombo(_Reply):
    category_option_combos: list[Named] = []


class DataElement(Named):
    category_combo: CategoryCombo = CategoryCombo()


class DataSetElement(_Reply):
    data_element: DataElement
    category_combo: CategoryCombo | None = None

    @property
    def option_combos(self) -> list[Named]:
        """A data set can override its element's categories."""
        return (self.category_combo or self.data_element.category_combo).category_option_combos


class DataSet(Named):
    period_type: str
    organisation_units: list[Named] = []
    category_combo: CategoryCombo = CategoryCombo()
    data_set_elements: list[DataSetElement] = []


class _DataSets(_Reply):
    data_sets: list[Named]


class _SystemInfo(_Reply):
    calendar: str


class Conflict(_Reply):
    object: str | None = None
    value: str = ""
    """The message."""
    error_code: str | None = None
    indexes: list[int] | None = None


class _ImportSummary(_Reply):
    status: str
    import_count: dict[str, int]
    """Only shows that this is a summary. An unchanged value may count as ignored, or as updated."""
    description: str | None = None
    conflicts: list[Conflict] = []


@dataclass
class Dhis2(Server):
    name = "DHIS2"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[\w-]{8,200}", self.token, re.ASCII):
            raise BadInput("Set DHIS2_TOKEN to a personal access token, from your profile in DHIS2.")

    def require_gregorian_calendar(self) -> None:
        """A server reads 202701 in its own calendar."""
        calendar = self._read(_SystemInfo, self._call("GET", "system/info")).calendar
        if calendar not in ("iso8601", "gregorian"):
            raise BadInput(
                f"That server's months are those of the {self.quoted(calendar)} calendar, "
                "and the hub counts by Gregorian months."
            )

    def monthly_data_sets(self) -> list[Named]:
        query = {"fields": "id,name", "filter": "periodType:eq:Monthly", "paging": "false"}
        return self._read(_DataSets, self._call("GET", "dataSets", params=query)).data_sets

    def data_set(self, uid: str) -> DataSet:
        return self._read(DataSet, self._call("GET", f"dataSets/{uid}", params={"fields": _DATA_SET_FIELDS}))

    def import_values(self, value_set: dict[str, Any], *, dry_run: bool) -> list[Conflict]:
        """What was refused. The rest may have been saved."""
        query = {"dryRun": dry_run, "importStrategy": "CREATE_AND_UPDATE"}
        query |= dict.fromkeys(_STRICT_CHECKS, True)
        response = self._call("POST", "dataValueSets", params=query, json=value_set)
        summary = self._read(_ImportSummary, response)
        if summary.conflicts or (summary.status == "SUCCESS" and response.is_success):
            return summary.conflicts
        return [Conflict(value=summary.description or f"Its status was {summary.status}, with no reason")]

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        url = f"{self.url.rstrip('/').removesuffix('/api')}/api/{path}"
        headers = {"Authorization": f"ApiToken {self.token}", "Accept": "application/json"}
        return self.request(method, url, headers=headers, **options)

    def _read(self, kind: type[ReplyT], response: httpx.Response) -> ReplyT:
        """To 2.37 an import summary is the whole body. Later it is under `response`, also with HTTP 409."""
        body = reply if isinstance(reply := json_of(response), dict) else {}
        if response.status_code == 401:
            raise BadInput(
                "DHIS2 did not accept DHIS2_TOKEN: it may have expired, "
                "or may not allow GET and POST from this computer."
            )
        if response.status_code in (200, 409):
            with suppress(ValidationError):
                return kind.model_validate(body.get("response", body))
        if response.is_client_error and "message" in body:
            raise BadInput(f"DHIS2 refused: {self.quoted(str(body['message']))}.")
        raise self.wrong_answer(response)
