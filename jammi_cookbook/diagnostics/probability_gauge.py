"""Tests of class probabilities. Each signal is a weighted "what happened less its probability"."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from jammi_cookbook.diagnostics.curves import EventCurve
from jammi_cookbook.diagnostics.gauge import (
    BlindSpot,
    Fault,
    Rate,
    Reading,
    Signal,
    percent,
    percent_with_interval,
    with_interval,
)
from jammi_cookbook.forecasts import Probabilities

NEAR_CERTAIN = 0.05
BANDS = 5
MOST_CLASSES_TESTED = 20
MOST_CLASSES_TESTED_LOCALLY = 5


class ProbabilityGauge:
    """Tests the event's probability or, with many classes, that of the likeliest and of each."""

    def __init__(self, forecast: Probabilities, outcome: np.ndarray) -> None:
        self._forecast, self._labels = forecast, forecast.labels(outcome)
        self.probability, self.happened = forecast.event(outcome)
        self.notes = []
        if not forecast.binary:
            self._event, name = "the likeliest class was right", "Likeliest class right"
        elif forecast.classes == ("0", "1"):
            self._event, name = "the event happened", "Event frequency"
        else:
            self._event = f"the outcome was {forecast.classes[1]!r}"
            name = f"Frequency of {forecast.classes[1]}"
        self.rate = Rate(name, self.happened, self.probability)
        if len(forecast.classes) > MOST_CLASSES_TESTED:
            self.notes.append(f"The {MOST_CLASSES_TESTED} likeliest classes are tested one by one.")
        if impossible := int(np.isinf(forecast.nll(outcome)).sum()):
            self.notes.append(
                f"The outcome had probability 0 in {impossible:,} of the forecasts, "
                "so the log score is infinite."
            )

    def signals(self) -> Iterator[Signal]:
        p, y = self.probability, self.happened
        shared = 1 if self._forecast.binary else 0.7
        yield _frequency("frequency", 0.35 * shared, p, y)
        centred = p - p.mean()
        if centred.std() > 1e-9:
            values, leverage = (y - p) * centred, centred**2
            variance = leverage * p * (1 - p)
            yield Signal("slope", 0.35 * shared, values, values, variance, True, {"rows": leverage})
        unlikely = np.minimum(p, 1 - p)
        yield _frequency(
            "surprises", 0.1 * shared, unlikely, y == (p < 0.5), unlikely < NEAR_CERTAIN
        )
        band = np.minimum((p * BANDS).astype(np.int8), BANDS - 1)
        for k in range(BANDS):
            yield _frequency(f"band {k}", 0.2 * shared / BANDS, p, y, band == k)
        if not self._forecast.binary:
            values = self._forecast.values
            tested = np.argsort(-values.mean(axis=0), kind="stable")[:MOST_CLASSES_TESTED]
            for k in tested:
                signal = _frequency(
                    f"class {k}", 0.3 / len(tested), values[:, k], self._labels == k
                )
                yield replace(signal, local=len(tested) <= MOST_CLASSES_TESTED_LOCALLY)

    def explain(self, readings: Mapping[str, Reading]) -> list[Fault]:
        failed = {name: reading for name, reading in readings.items() if reading.failed}
        faults = []
        if reading := failed.get("frequency"):
            if self._forecast.binary:
                kind, heading = "biased", _biased(reading)
            else:
                kind = heading = "underconfident" if reading.estimate > 0 else "overconfident"
            faults.append(_gap(kind, f"{heading}: {self._event}", reading))
        # Within a cohort the probabilities are not centred, so a bias moves the slope too.
        whole_table = "surprises" in readings
        if (reading := failed.get("slope")) and (whole_table or not faults):
            slope = 1 + reading.values / reading.context["rows"]
            kind = "overconfident" if slope[0] < 1 else "underconfident"
            text = (
                f"{kind}: for each point that the stated probability rises, the observed "
                f"frequency rises by {with_interval(slope)}"
            )
            faults.append(Fault(kind, "slope", slope, text))
        if not faults and (reading := failed.get("surprises")):
            start = f"wrong in the tails: what was given under {percent(NEAR_CERTAIN)} happened"
            faults.append(_gap("tails", start, reading))
        # A band adds nothing to a slope, or to an overall gap in the same direction.
        overall = failed["frequency"].estimate if "frequency" in failed else 0
        bands = [
            name
            for name, reading in failed.items()
            if name.startswith("band") and "slope" not in failed and reading.estimate * overall <= 0
        ]
        for name in [*bands, *(name for name in failed if name.startswith("class"))][:3]:
            k = int(name.split()[1])
            where = f"at probabilities from {k / BANDS:.0%} to {(k + 1) / BANDS:.0%}, {self._event}"
            if name.startswith("class"):
                where = f"the outcome was {self._forecast.classes[k]!r}"
            faults.append(_gap("biased", f"{_biased(failed[name])}: {where}", failed[name]))
        return faults

    def blind_spot(self, readings: Mapping[str, Reading]) -> BlindSpot:
        frequency, slope = readings["frequency"], readings.get("slope")
        gap = frequency.values[1:].clip(-1, 1)
        bounds = {"frequency_gap": tuple(gap)}
        text = f"probabilities off by up to {100 * np.abs(gap).max():.2g} points on average"
        if slope:
            ends = 1 + slope.values[1:] / slope.context["rows"]
            bounds["slope"] = tuple(ends)
            text += f", or a reliability curve with a slope from {ends[0]:.2f} to {ends[1]:.2f},"
        return BlindSpot(bounds, f"{text} could have been missed")

    def curve(self, n: float) -> EventCurve:
        return EventCurve.of(self.probability, self.happened, n)


def _frequency(
    name: str, weight: float, p: np.ndarray, happened: np.ndarray, rows: np.ndarray | None = None
) -> Signal:
    """Observed against stated frequency: in every cohort, or in some rows of the whole table."""
    if rows is not None:
        p, happened = p * rows, happened & rows
    values = happened - p
    context = {"stated": p} if rows is None else {"stated": p, "rows": rows}
    return Signal(name, weight, values, values, p * (1 - p), rows is None, context)


def _biased(reading: Reading) -> str:
    return "biased low" if reading.estimate > 0 else "biased high"


def _gap(kind: str, start: str, reading: Reading) -> Fault:
    rows = reading.context.get("rows", 1)
    stated, gap = reading.context["stated"] / rows, reading.values / rows
    observed = percent_with_interval(stated + gap)
    text = f"{start} {observed} of the time, against a stated {percent(stated)}"
    return Fault(kind, "frequency_gap", gap, text)
