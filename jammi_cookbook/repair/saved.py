"""Fitted repairs as plain JSON."""

import json
from dataclasses import asdict

from jammi_cookbook.errors import InputError
from jammi_cookbook.repair.calibrators import ClassCalibrator, QuantileMap, ShiftScale
from jammi_cookbook.repair.grouped import IntervalRepair

Repair = ShiftScale | QuantileMap | ClassCalibrator | IntervalRepair

FORMAT_VERSION = 1
_KINDS: dict[str, type[Repair]] = {
    "shift_scale": ShiftScale,
    "quantile_map": QuantileMap,
    "class_calibrator": ClassCalibrator,
    "interval_repair": IntervalRepair,
}


def to_json(fitted: Repair) -> str:
    """A fitted repair as JSON text, which ``from_json`` turns back into an equal one."""
    kind = next((name for name, form in _KINDS.items() if isinstance(fitted, form)), None)
    if kind is None:
        raise InputError(f"a {type(fitted).__name__} is not a fitted repair")
    try:
        return json.dumps({"format_version": FORMAT_VERSION, "repair": kind, **asdict(fitted)})
    except TypeError:
        raise InputError("only group labels that are text or numbers can be saved") from None


def from_json(text: str | bytes) -> Repair:
    """The repair that ``to_json`` wrote. Nothing in the text is executed."""
    try:
        fields = dict(json.loads(text))
        version, kind = fields.pop("format_version"), fields.pop("repair")
    except (ValueError, TypeError, KeyError):
        raise InputError("this is not the JSON text of a saved repair") from None
    if version != FORMAT_VERSION:
        raise InputError(
            f"this repair has format version {version}, and only {FORMAT_VERSION} is read"
        )
    try:
        return _KINDS[kind](**fields)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"this saved repair is damaged: {error}") from None
