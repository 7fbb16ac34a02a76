"""The numpy fold: each form of forecast with its scores, computed without the engine."""

from jammi_cookbook.forecasts.ensemble import Ensemble
from jammi_cookbook.forecasts.gaussian import Gaussian
from jammi_cookbook.forecasts.intervals import Intervals
from jammi_cookbook.forecasts.pit import PitRange, Recording, adaptive_ece, ks_distance
from jammi_cookbook.forecasts.probabilities import Probabilities
from jammi_cookbook.forecasts.protocol import Forecast
from jammi_cookbook.forecasts.quantiles import Quantiles
from jammi_cookbook.forecasts.reliability import (
    IsotonicReliability,
    binned_ece,
    isotonic_reliability,
)
from jammi_cookbook.forecasts.summary import summarise

__all__ = [
    "Ensemble",
    "Forecast",
    "Gaussian",
    "Intervals",
    "IsotonicReliability",
    "PitRange",
    "Probabilities",
    "Quantiles",
    "Recording",
    "adaptive_ece",
    "binned_ece",
    "isotonic_reliability",
    "ks_distance",
    "summarise",
]
