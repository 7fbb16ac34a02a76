"""The builders of the cached artifacts, and the runner that calls them."""

from jammi_cookbook.recipes.builder import rebuild
from jammi_cookbook.recipes.run import Run

__all__ = ["Run", "rebuild"]
