"""A user's rows with corrected intervals or probabilities added as columns."""

import numpy as np
import pyarrow as pa

from jammi_cookbook.forecasts import Probabilities
from jammi_cookbook.repair.forms import Prediction
from jammi_cookbook.tables.frame import key
from jammi_cookbook.tables.labels import read_groups
from jammi_cookbook.tables.loading import ForecastTable


def with_columns(loaded: ForecastTable, result: Prediction, notes: list[str]) -> pa.Table:
    """The input rows with the result beside them. Each column that makes way gets a note."""
    forecast = loaded.forecast
    if isinstance(forecast, Probabilities):
        added = _class_columns(loaded, forecast, result)
    else:
        added = {"lower": pa.array(result.values[:, 0]), "upper": pa.array(result.values[:, 1])}
    superseded = set(map(key, added))
    if getattr(forecast, "level", result.level) != result.level:
        superseded |= {key("level"), key("interval_level")}

    table = loaded.table()
    names = table.column_names
    for position, name in enumerate(names):
        if key(name) in superseded:
            while key(names[position]) in map(key, table.column_names):
                names[position] = f"stated_{names[position].strip()}"
            notes.append(f"The input's column {name!r} is kept as {names[position]!r}.")
    table = table.rename_columns(names)
    source = loaded.forecast_of_row
    positions = pa.array(source, mask=source < 0)
    for name, values in added.items():
        table = table.append_column(name, values.take(positions))
    return table


def _event_names(loaded: ForecastTable, classes: list[str]) -> list[str]:
    """An event's two classes as its outcomes spell them, if each has one spelling."""
    name = loaded.columns["outcome"]
    written = read_groups(loaded.frame, name).take(loaded.records.rows)
    spellings = [np.unique(written.codes[loaded.outcome == label]) for label in (0, 1)]
    if any(len(codes) != 1 for codes in spellings):
        return classes
    return [written.labels[codes[0]][name].removesuffix(".0") for codes in spellings]


def _class_columns(
    loaded: ForecastTable, forecast: Probabilities, result: Prediction
) -> dict[str, pa.Array]:
    assert result.sets is not None
    headers, classes = loaded.columns["forecast"], list(forecast.classes)
    if len(headers) > 1:
        columns = [pa.array(column) for column in result.values.T]
    elif forecast.binary:
        columns = [pa.array(result.values[:, 1])]
        classes = _event_names(loaded, classes)
    else:
        columns = [pa.FixedSizeListArray.from_arrays(result.values.ravel(), len(forecast.classes))]
    offsets = np.append(0, result.sets.sum(axis=1).cumsum())
    members = pa.array(classes).take(np.nonzero(result.sets)[1])
    named = {f"recalibrated_{name}": each for name, each in zip(headers, columns, strict=True)}
    return named | {"prediction_set": pa.ListArray.from_arrays(offsets, members)}
