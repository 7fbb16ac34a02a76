"""Plots, tables and reports. This layer draws figures that others have computed."""
