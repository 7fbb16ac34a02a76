"""Which columns hold the forecasts, and in which form."""

import math
import re
from dataclasses import dataclass, field

from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.frame import Frame, key, listed
from jammi_cookbook.tables.labels import encode
from jammi_cookbook.tables.options import Options, as_list, within_limit

SHAPES = ("gaussian", "sample", "quantile", "interval", "probability")
ALIASES = {
    "outcome": ("outcome", "observed", "observation", "oracle_value", "actual", "y_true"),
    "mean": ("mean", "pred_mean"),
    "sd": ("sd", "std", "pred_std"),
    "lower": ("lower",),
    "upper": ("upper",),
    "quantile_level": ("quantile_level", "quantile"),
    "predicted": ("predicted", "value"),
    "model": ("model", "model_id"),
}
OPTIONS_OF = {
    "gaussian": ("mean", "sd"),
    "sample": ("draws",),
    "quantile": ("quantile_level",),
    "interval": ("lower", "upper"),
    "probability": ("probability",),
}
EXPECTED = (
    "mean and sd; draws or member_1, member_2, ...; quantile_level and predicted, or q0.05, "
    "q0.5, ...; lower and upper; probability, or p_<class> for each class"
)

_DIGITS = r"\d+(\.\d+)?"
_LOWER = re.compile(r"lower([5-9]\d(\.\d+)?)")
_MEMBER = re.compile(r"member[\s_-](?!id$).+|(member|draw|sample)[\s_-]*\d+", re.IGNORECASE)
_CLASS = re.compile(r"(?:p|prob|proba|probability)[\s_]+(?!value$)(.+)", re.IGNORECASE)
_QUANTILE = re.compile(r"(?:(?:q|quantile)[\s_-]*|p)?(\d+(?:[.,_]\d+)?|\.\d+) ?%?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How one form of forecast is laid out.

    Attributes
    ----------
    shape : str
    values : list of str
        The columns that hold the forecasts' numbers.
    levels : list of float
        For quantiles side by side, each column's level. For intervals, the level in the headers.
    classes : list of str
        For class probabilities side by side, each column's class.
    index : str, optional
        In a long layout, the column that holds each row's quantile level or draw number.
    kind : str, optional
        In a hub's long layout, the column that says which rows hold this form.
    """

    shape: str
    values: list[str]
    levels: list[float] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    index: str | None = None
    kind: str | None = None

    @property
    def columns(self) -> list[str]:
        return [*self.values, *filter(None, [self.index, self.kind])]


def role(frame: Frame, options: Options, name: str) -> str | None:
    """The column that the caller named for a role, or else the one with a usual name for it."""
    given = getattr(options, name)
    return frame.find(*ALIASES[name]) if given is None else frame.named(given)


def recognise(frame: Frame, options: Options) -> tuple[Layout, list[Layout]]:
    """The layout to read, and all the layouts that the table holds."""
    found = [
        layout
        for finder in (_gaussian, _interval, _members, _quantile_columns, _long, _classes)
        for layout in finder(frame, options)
    ]
    wanted = _wanted_shapes(options)
    chosen = [layout for layout in found if not wanted or layout.shape in wanted]
    if not chosen:
        events = [name for name in frame.names if _CLASS.fullmatch(name.strip())]
        example = f"--probability {events[0]!r}" if events else "--mean and --sd"
        raise InputError(
            f"No {''.join(f'{shape} ' for shape in wanted[:1])}forecasts were found among the "
            f"columns {listed(frame.names)}. Expected {EXPECTED}. Options such as {example} "
            "name other columns."
        )
    shapes = list(dict.fromkeys(layout.shape for layout in chosen))
    if len(shapes) > 1:
        forms = " and ".join(f"{each.shape} ({listed(each.values, 3)})" for each in chosen)
        raise InputError(
            f"The table holds more than one form of forecast: {forms}. "
            f"Choose one, as in --shape {shapes[-1]}."
        )
    return chosen[0], found


def _wanted_shapes(options: Options) -> list[str]:
    if options.shape is None:
        return [s for s, names in OPTIONS_OF.items() if any(getattr(options, n) for n in names)]
    shape = {"ensemble": "sample"}.get(options.shape, options.shape)
    if shape not in SHAPES:
        raise InputError(f"shape is one of {', '.join(SHAPES)}, not {options.shape!r}.")
    return [shape]


def _gaussian(frame: Frame, options: Options) -> list[Layout]:
    mean, sd = role(frame, options, "mean"), role(frame, options, "sd")
    return [Layout("gaussian", [mean, sd])] if mean and sd else []


def _interval(frame: Frame, options: Options) -> list[Layout]:
    lower, upper = role(frame, options, "lower"), role(frame, options, "upper")
    if not (lower or upper):
        stated = [m[1] for name in frame.names if (m := _LOWER.fullmatch(key(name)))]
        if options.level is not None:
            stated = [each for each in stated if math.isclose(float(each), 100 * options.level)]
        if stated:
            widest = max(stated, key=float)
            lower, upper = frame.find(f"lower{widest}"), frame.find(f"upper{widest}")
    if not (lower and upper):
        return []
    # Headers state a level by sharing it (lo-80, hi-80) or by naming two quantiles (q0.1, q0.9).
    low, high = (float(m[0]) if (m := re.search(_DIGITS, name)) else 0 for name in (lower, upper))
    levels = [low / 100] if 50 <= low == high < 100 else []
    levels += [
        (high - low) / whole
        for whole in (1, 100)
        if 0 < low < high and math.isclose(low + high, whole)
    ]
    return [Layout("interval", [lower, upper], levels)]


def _expand(frame: Frame, names: list[str]) -> list[str]:
    """Named columns, where a final * stands for any ending."""
    columns = []
    for name in names:
        stem = key(name[:-1]) if isinstance(name, str) and name.endswith("*") else None
        matches = [each for each in frame.names if stem and key(each).startswith(stem)]
        columns += matches or [frame.named(name)]
    return columns


def _members(frame: Frame, options: Options) -> list[Layout]:
    names = _expand(frame, as_list(options.draws)) or as_list(frame.find("draws"))
    if not names:
        names = [name for name in frame.names if _MEMBER.fullmatch(name.strip())]
        if len(names) < 2:
            return []
    within_limit("members", len(names), "The table")
    return [Layout("sample", [frame.named(name) for name in names])]


def _quantile_columns(frame: Frame, options: Options) -> list[Layout]:
    digits = {
        name: re.sub("[,_]", ".", match[1])
        for name in frame.names
        if (match := _QUANTILE.fullmatch(name.strip()))
    }
    levels = {name: float(text) for name, text in digits.items() if 0 < float(text) < 1}
    if len(levels) < 2:
        # Percentages, as in q5 and q97.5, or with the point left out, as in q05 and q975.
        levels = {
            name: float(f"0.{text}") if re.fullmatch(r"0\d+|\d{3}", text) else float(text) / 100
            for name, text in digits.items()
            if not name.strip().isdigit() and 0 < float(text) < 1000 and text != "100"
        }
        # Names such as q1, q2, q3 are more likely to be quarters or questions.
        if len(levels) < 2 or not 0.5 <= max(levels.values()) < 1:
            return []
    within_limit("quantile levels", len(levels), "The table")
    return [Layout("quantile", [frame.named(name) for name in levels], [*levels.values()])]


def _long(frame: Frame, options: Options) -> list[Layout]:
    kind, index = frame.find("output_type"), frame.find("output_type_id")
    level, draw = role(frame, options, "quantile_level"), frame.find("sample_id")
    if not (index or level or draw) or not (value := role(frame, options, "predicted")):
        return []
    if kind and index:
        kinds = {key(str(each)) for each in encode(frame, kind)[1].to_pylist()}
        shapes = [shape for shape in ("quantile", "sample") if shape in kinds]
        return [Layout(shape, [value], index=index, kind=kind) for shape in shapes]
    indices = {"quantile": level, "sample": draw}
    return [Layout(shape, [value], index=index) for shape, index in indices.items() if index]


def _classes(frame: Frame, options: Options) -> list[Layout]:
    names = _expand(frame, as_list(options.probability)) or as_list(frame.find("probability"))
    if len(names) == 1:
        return [Layout("probability", names)]
    names = names or [frame.named(name) for name in frame.names if _CLASS.fullmatch(name.strip())]
    if len(names) < 2:
        return []
    within_limit("classes", len(names), "The table")
    # What leads up to the class is p_ or the like, or else a first word that all the names share.
    marked = [
        re.search(rf"(?:^|[\s_]){_CLASS.pattern}", name.strip(), re.IGNORECASE) for name in names
    ]
    words = [re.split(r"[\s_]+", name.strip(), maxsplit=1) for name in names]
    classes = [match[1] for match in marked if match]
    if len(classes) < len(names):
        classes = (
            [each[-1] for each in words] if len({key(each[0]) for each in words}) == 1 else names
        )
    return [Layout("probability", names, classes=classes)]
