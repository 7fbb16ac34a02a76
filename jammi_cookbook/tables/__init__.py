"""The one place that turns users' files, frames and arrays into validated forecasts."""

from jammi_cookbook.diagnostics.groups import Groups, Time
from jammi_cookbook.tables.loading import ForecastTable, load

__all__ = ["ForecastTable", "Groups", "Time", "load"]
