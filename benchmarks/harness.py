"""Time our code and its peers in turn, in one run."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measurement:
    """One task's wall-clock seconds, ours and each peer's.

    ``goal`` says in words what was aimed for, and ``met`` whether this run reached it.
    """

    task: str
    seconds: float
    peers: Mapping[str, float] = field(default_factory=dict)
    megabytes: float | None = None
    goal: str | None = None
    met: bool | None = None

    @property
    def speedup(self) -> float:
        """The fastest peer's time over ours."""
        return min(self.peers.values()) / self.seconds


def race(
    task: str,
    ours: Callable[[], object],
    peers: Mapping[str, Callable[[], object]] | None = None,
    *,
    at_least: float | None = None,
    within_seconds: float | None = None,
    rounds: int = 5,
    patience: float = 4.0,
) -> Measurement:
    """The best of ``rounds`` interleaved calls of each contestant.

    Taking the best leaves out imports and compilation, for the peers as for us. A first call also
    pays for fresh memory, so a contestant gets a second before ``patience`` seconds can stop
    it. The goal is a speed-up of ``at_least``, or a time ``within_seconds``.
    """
    contestants = {"": ours, **(peers or {})}
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, call in contestants.items():
            if sum(times[name][1:]) < patience:
                started = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - started)
    best = {name: min(seconds) for name, seconds in times.items()}
    seconds = best.pop("")
    goal, met = None, None
    if at_least is not None:
        goal, met = f"{at_least:.3g}×", min(best.values()) / seconds >= at_least
    elif within_seconds is not None:
        goal, met = f"{within_seconds:g} s", seconds <= within_seconds
    return Measurement(task, seconds, best, goal=goal, met=met)


# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_process(command: Sequence[str]) -> tuple[float, float]:
    """Run a command to its end, and return its wall-clock seconds and peak megabytes."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    seconds, peak = subprocess.run(launch, check=True, stdout=subprocess.PIPE).stdout.split()
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return float(seconds), int(peak) * bytes_per_unit / 1e6
