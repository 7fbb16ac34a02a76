"""The one place that turns users' files, frames and arrays into validated forecasts."""

from jammi_cookbook.tables.labels import Groups
from jammi_cookbook.tables.loading import ForecastTable, load
from jammi_cookbook.tables.times import Time

__all__ = ["ForecastTable", "Groups", "Time", "load"]
