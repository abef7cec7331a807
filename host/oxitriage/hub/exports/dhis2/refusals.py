"""Says what DHIS2 refused in the mapping's own names, and what to do about it."""

import re

from oxitriage.hub.exports.dhis2.api import Conflict
from oxitriage.hub.exports.dhis2.mapping import UID, Count
from oxitriage.hub.exports.dhis2.value_sets import ValueSet

# DHIS2's error codes. Those from E8000 came with 2.43.
_ADVICE = {
    "Check data_set in the mapping": "E7600 E7602 E7632 E8004 E8005 E8021",
    "Check the site's ID under [sites], and that the data set is assigned to it": (
        "E7603 E7612 E7636 E8022 E8106 E8107"
    ),
    "Check the data element's ID under [counts]": "E7610 E7633 E8020 E8103 E8104",
    "Check the category option combo's ID, after the dot under [counts]": "E7613 E7630 E7634 E8024 E8108",
    "Check attribute_option_combo in the mapping": "E7604 E7615 E7631 E7635 E7638 E7639 E8023 E8025 E8110",
    "Ask DHIS2's administrator to let you enter this data": "E7601 E7614 E7616 E7617 E8010 E8011 E8012",
    "The data element must take whole numbers, zero included": "E7619 E7621 E8122 E8123",
    "That month is not open for entry: ask DHIS2's administrator": "E7640 E7641 E7643 E7644 E8030 E8031",
    "That month has been approved: ask for the approval to be withdrawn": "E7642 E8033",
}


def _counts_in(conflict: Conflict, counts: list[Count]) -> list[Count]:
    """From 2.43 one fault refuses every value, so then only the IDs in its message show which it was."""
    indexed = [count for index, count in enumerate(counts) if index in (conflict.indexes or ())]
    if 0 < len(indexed) < len(counts):
        return indexed
    ids = set(re.findall(rf"\b{UID}\b", f"{conflict.object} {conflict.value}"))
    of_elements = [count for count in counts if count.data_element in ids]
    return [count for count in of_elements or counts if count.option_combo in ids] or of_elements


def describe(conflict: Conflict, value_set: ValueSet, message: str) -> str:
    """`message` is the conflict's, made safe to print."""
    names = ", ".join(count.name for count in _counts_in(conflict, value_set.mapping.counts))
    advice = [f" {text}." for text, codes in _ADVICE.items() if conflict.error_code in codes.split()]
    return f'{value_set}: refused {names or "every value"}.{"".join(advice)} DHIS2 said: "{message}".'
