"""From a user's table to a verdict: the glue between reading, testing and showing."""

from jammi_cookbook.auditing.entry import audit, compare
from jammi_cookbook.auditing.reports import Comparison, Report

__all__ = ["Comparison", "Report", "audit", "compare"]
