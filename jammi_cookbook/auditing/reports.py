"""The results of `audit` and `compare`, which show themselves wherever they are."""

import math
import os
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jammi_cookbook.diagnostics.comparison import Difference
from jammi_cookbook.diagnostics.curves import EventCurve, PitCurve, Track
from jammi_cookbook.diagnostics.verdict import Diagnosis, Finding
from jammi_cookbook.display.audit_page import audit_page, comparison_page
from jammi_cookbook.display.page import LABELS, Page, Scope
from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.writing import safe_path, write_whole

FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class _Result(ABC):
    scope: Scope
    verdict: str
    origin: Path | None

    @abstractmethod
    def _page(self) -> Page: ...

    def show(self) -> None:
        """Print the report as text, in colour if the output is a terminal."""
        from jammi_cookbook.display.terminal import show

        show(self._page())

    def to_html(self, path: str | os.PathLike | None = None) -> str | None:
        """Write one self-contained HTML file or, without a path, return its text."""
        from jammi_cookbook.display.html import as_html

        text = as_html(self._page())
        if path is None:
            return text
        write_whole(safe_path(path, self.origin), lambda file: file.write(text.encode()))
        return None

    def _repr_html_(self) -> str:
        from jammi_cookbook.display.html import as_html

        return as_html(self._page(), whole=False)

    def __repr__(self) -> str:
        from jammi_cookbook.display.terminal import as_text

        return as_text(self._page())

    def _header(self) -> dict[str, Any]:
        scope = self.scope
        return {
            "format_version": FORMAT_VERSION,
            "shape": scope.shape,
            "n": scope.n,
            "dropped": sum(scope.left_out.values()),
            "dropped_because": scope.left_out,
            "verdict": self.verdict,
            "alpha": scope.alpha,
            "score": scope.score,
            "time": scope.time,
            "notes": scope.notes,
        }


@dataclass(frozen=True, repr=False)
class Report(_Result):
    """An audit. It renders itself in a notebook, and as text when it is printed.

    Attributes
    ----------
    verdict : str
        ``miscalibrated``, ``consistent`` or ``too_little_data``.
    aggregate : dict
        Mean scores and measures of calibration, as from `summarise`.
    models : list
        For each model in the table, its own ``verdict``, ``findings``, ``aggregate``, ``curve``
        and ``track``.
    """

    aggregate: dict[str, float]
    models: list[Diagnosis]

    @property
    def findings(self) -> list[Finding]:
        """Each fault, model by model, with the strongest evidence first."""
        return [finding for model in self.models for finding in model.findings]

    @property
    def curve(self) -> PitCurve | EventCurve | None:
        """For `pit_histogram`, `reliability_curve` or `event_reliability`. None for intervals."""
        return self._only_model().curve

    @property
    def track(self) -> Track | None:
        """For `rate_over_time`. A table without dates has none."""
        return self._only_model().track

    def _only_model(self) -> Diagnosis:
        if len(self.models) > 1:
            raise InputError("This report has several models. Take one from its `models`.")
        return self.models[0]

    def _page(self) -> Page:
        return audit_page(self.scope, self.verdict, self.models)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data, fit for JSON: what is infinite or undefined is None."""
        details = [
            {
                "where": model.where,
                "verdict": model.verdict,
                "aggregate": model.aggregate,
                "coverage_by_level": {f"{k:g}": v for k, v in model.coverage_by_level.items()},
                "effective_n": model.effective_n,
                "could_have_missed": model.blind_spot.bounds if model.blind_spot else None,
                "rate": model.rate_name,
            }
            for model in self.models
        ]
        single = {k: v for k, v in details[0].items() if k != "where"}
        return _plain(
            self._header()
            | {"findings": [asdict(finding) for finding in self.findings]}
            | (single if len(details) == 1 else {"aggregate": self.aggregate, "models": details})
            | {
                "cohorts": [vars(row) for model in self.models for row in model.cohorts],
                "periods": [vars(row) for model in self.models for row in model.periods],
            }
        )


@dataclass(frozen=True, repr=False)
class Comparison(_Result):
    """A comparison of models. It renders itself in a notebook, and as text when it is printed.

    Attributes
    ----------
    verdict : str
        ``different``, ``indistinguishable`` or ``too_little_data``.
    aggregate : dict
        Each model's figures on all of its own forecasts.
    pairs, cohorts : list of Difference
        Each pair of models on the forecasts that they share: overall, and by cohort.
    """

    aggregate: dict[str, dict[str, float]]
    pairs: list[Difference]
    cohorts: list[Difference]

    def _page(self) -> Page:
        return comparison_page(self.scope, self.verdict, self.aggregate, self.pairs + self.cohorts)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain data, fit for JSON: what is infinite or undefined is None."""
        findings = [
            vars(each) | {"message": each.message(LABELS[self.scope.score])}
            for each in self.pairs + self.cohorts
            if each.better
        ]
        return _plain(
            self._header()
            | {
                "findings": findings,
                "aggregate": self.aggregate,
                "pairs": [vars(each) for each in self.pairs],
                "cohorts": [vars(each) for each in self.cohorts],
            }
        )


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list | tuple) else value
