"""Chooses the report for a study's result."""

import importlib

from oxitriage.study.blocks import Account
from oxitriage_study.results import Study


def account_of(study: Study) -> Account:
    module = importlib.import_module(f"oxitriage.study.reports.{type(study).__name__.lower()}")
    account: Account = module.build_report(study)
    return account
