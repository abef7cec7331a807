"""The monthly indicators, for the report page and for the exports."""
