"""Conformal prediction and recalibration, on arrays of saved predictions."""

from jammi_cookbook.repair.inputs import ScarceDataWarning
from jammi_cookbook.repair.intervals import cqr_interval, split_interval
from jammi_cookbook.repair.sets import prediction_sets
from jammi_cookbook.repair.thresholds import conformal_rank, conformal_threshold, coverage_band

__all__ = [
    "ScarceDataWarning",
    "conformal_rank",
    "conformal_threshold",
    "coverage_band",
    "cqr_interval",
    "prediction_sets",
    "split_interval",
]
