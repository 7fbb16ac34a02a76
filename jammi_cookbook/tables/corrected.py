"""A user's rows with corrected intervals or probabilities added as columns."""

import numpy as np
import pyarrow as pa

from jammi_cookbook.forecasts import Probabilities
from jammi_cookbook.repair.forms import Prediction
from jammi_cookbook.tables.frame import key
from jammi_cookbook.tables.loading import ForecastTable


def with_columns(loaded: ForecastTable, result: Prediction, notes: list[str]) -> pa.Table:
    """The input rows with the result beside them. Each column that makes way gets a note."""
    forecast = loaded.forecast
    if isinstance(forecast, Probabilities):
        added = _class_columns(forecast, loaded.columns["forecast"], result)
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


def _class_columns(
    forecast: Probabilities, headers: list[str], result: Prediction
) -> dict[str, pa.Array]:
    assert result.sets is not None
    if len(headers) > 1:
        columns = [pa.array(column) for column in result.values.T]
    elif forecast.binary:
        columns = [pa.array(result.values[:, 1])]
    else:
        columns = [pa.FixedSizeListArray.from_arrays(result.values.ravel(), len(forecast.classes))]
    offsets = np.append(0, result.sets.sum(axis=1).cumsum())
    members = pa.array(forecast.classes).take(np.nonzero(result.sets)[1])
    named = {f"recalibrated_{name}": each for name, each in zip(headers, columns, strict=True)}
    return named | {"prediction_set": pa.ListArray.from_arrays(offsets, members)}
