"""Tests of calibration, by cohort and period, and comparisons between models."""
