"""Sends the monthly indicators to DHIS2, as data value sets."""
