"""Records in a refitted model's file which outcome it was fitted to."""

import re
from typing import NamedTuple

from oxitriage_models.documents import Document
from oxitriage_models.fields import as_name
from oxitriage_models.outcomes import other_outcome
from oxitriage_study.model_files import one_line

# Column names that mean a shipped model's original outcome. The hub exports the first of each.
_ORIGINAL_OUTCOME_COLUMNS = {
    "admission": ("admission", "admitted", "hospital_admission", "hospitalised", "hospitalized", "admis"),
    "diarrhoea-mortality": ("died_91_days",),
    "diarrhoea-viral": ("viral", "viral_only"),
    "ebola": ("died", "dead", "death"),
    "malaria": ("malaria", "malaria_test", "paludisme"),
}
_EVENT_IS_YES = re.compile(r"=\s*(1|yes|true|oui|positive)\s*$", re.IGNORECASE)


class RefittedOutcome(NamedTuple):
    column: str
    is_other: bool

    @classmethod
    def of(cls, old: Document, outcome: str, *, same_outcome: bool) -> "RefittedOutcome":
        """A column counts as the original outcome only by its name, or if the user says so."""
        known = (as_name(old["outcome"]), *_ORIGINAL_OUTCOME_COLUMNS.get(old["name"], ()))
        is_original = same_outcome or bool(
            {as_name(outcome), as_name(_EVENT_IS_YES.sub("", outcome))} & {*known}
        )
        return cls(one_line(outcome), is_other=bool(other_outcome(old)) or not is_original)

    @property
    def warnings(self) -> list[str]:
        return [
            f"The new model gives the risk of {self.column}, and is worded so. If that column holds the "
            "outcome that the model was first made for, say so (--same-outcome)."
        ] * self.is_other

    def recorded_in(self, document: Document) -> Document:
        made = {**document["made"], "outcome_column": self.column}
        if not self.is_other:
            return {**document, "made": made}
        changes = {
            "outcome": f'The outcome "{self.column}" in a programme\'s own records',
            "made": made | {"other_outcome": self.column},
        }
        # Drop fits such as "death after discharge", which would be read as parts of the new outcome.
        if parts := [fit["name"] for fit in document.get("fits", ()) if fit.get("other_outcome")]:
            changes["fits"] = [fit for fit in document["fits"] if fit["name"] not in parts]
            changes["examples"] = [
                example
                for example in document["examples"]
                if example.get("settings", {}).get("fit") not in parts
            ]
        return {**document, **changes}
