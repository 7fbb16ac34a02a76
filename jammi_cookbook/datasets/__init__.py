"""Raw data: pinned, checksummed, and downloaded only when no local copy exists."""

from jammi_cookbook.datasets.download import DataUnavailable, encoder, fetch, home
from jammi_cookbook.datasets.loaders import ARXIV_FILES, arxiv, auto_mpg, california, read_rda
from jammi_cookbook.datasets.registry import REGISTRY

__all__ = [
    "ARXIV_FILES",
    "REGISTRY",
    "DataUnavailable",
    "arxiv",
    "auto_mpg",
    "california",
    "encoder",
    "fetch",
    "home",
    "read_rda",
]
