"""One report builder for each kind of study, under the items of the TRIPOD checklist."""
