"""Tests of calibration, by cohort and period, and comparisons between models."""

from jammi_cookbook.diagnostics.comparison import Difference
from jammi_cookbook.diagnostics.verdict import Finding

__all__ = ["Difference", "Finding"]
