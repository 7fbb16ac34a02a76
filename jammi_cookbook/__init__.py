"""Can a prediction's stated uncertainty be trusted? Audit it, compare it and repair it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jammi_cookbook.auditing import audit, compare
    from jammi_cookbook.recalibration import recalibrate

__all__ = ["audit", "compare", "recalibrate"]

# Loaded on first use, so that `--help` does not wait for numpy and scipy.
_HOMES = {"audit": "auditing", "compare": "auditing", "recalibrate": "recalibration"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
