"""A simulated panel whose errors depend on each other, as errors on real dated data do."""

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

__all__ = ["group_names", "panel", "panel_errors"]

Seed = int | np.random.Generator


def panel_errors(
    seed: Seed, days: int = 120, groups: int = 8, serial: float = 0.7, shared: float = 0.5
) -> np.ndarray:
    """Standard normal errors, one row per day and one column per group.

    Parameters
    ----------
    seed : int or numpy.random.Generator
    days, groups : int
    serial : float
        Correlation of a group's errors from one day to the next.
    shared : float
        Correlation of two groups' errors on the same day.
    """
    shocks = np.random.default_rng(seed).standard_normal((days, groups + 1))
    errors = np.sqrt(shared) * shocks[:, :1] + np.sqrt(1 - shared) * shocks[:, 1:]
    errors[1:] *= np.sqrt(1 - serial**2)
    for day in range(1, days):
        errors[day] += serial * errors[day - 1]
    return errors


def group_names(groups: int) -> list[str]:
    """Letters for up to 26 groups, and g000, g001, ... for more."""
    if groups <= 26:
        return [chr(ord("a") + group) for group in range(groups)]
    return [f"g{group:03d}" for group in range(groups)]


def panel(
    seed: Seed,
    days: int = 120,
    groups: int = 8,
    *,
    serial: float = 0.7,
    shared: float = 0.5,
    spread: ArrayLike = 1.0,
    bias: ArrayLike = 0.0,
) -> pa.Table:
    """Gaussian forecasts of a daily quantity in several regions: calibrated, by default.

    Parameters
    ----------
    seed, days, groups, serial, shared
        As for `panel_errors`.
    spread, bias : array_like
        The errors' true standard deviation and mean, in units of the stated ``sd``. Each is
        broadcast to (days, groups): give a row for groups that differ, or a column for drift.

    Returns
    -------
    pyarrow.Table
        ``date``, ``region``, ``mean``, ``sd`` and ``outcome``, in order of date, then region.
    """
    rng = np.random.default_rng(seed)
    errors = np.asarray(bias) + np.asarray(spread) * panel_errors(rng, days, groups, serial, shared)
    size = rng.uniform(60, 140, groups)
    mean = size * (1 + 0.15 * np.sin(2 * np.pi * np.arange(days) / 7))[:, None]
    sd = 0.06 * mean * rng.uniform(0.8, 1.25, (days, groups))
    return pa.table(
        {
            "date": np.repeat(np.datetime64("2024-01-01") + np.arange(days), groups),
            "region": pa.array(group_names(groups)).take(np.tile(np.arange(groups), days)),
            "mean": mean.ravel(),
            "sd": sd.ravel(),
            "outcome": (mean + sd * errors).ravel(),
        }
    )
