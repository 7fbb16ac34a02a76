"""Row-wise arithmetic in pieces that stay in the processor's cache."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

# Half a megabyte of doubles: a kernel's temporaries fit in a second-level cache, and each
# numpy call is long enough for threads not to queue on the interpreter lock.
BLOCK_CELLS = 65_536
BLOCKS_PER_THREAD = 4
MAX_THREADS = 4


def slices(n: int, at_least: int = 0) -> list[slice]:
    """Blocks of ``n`` single numbers, for totals that are added up block by block."""
    step = max(BLOCK_CELLS, at_least)
    return [slice(start, start + step) for start in range(0, n, step)]


def map_blocks(
    kernel: Callable[..., Sequence[np.ndarray]], *arrays: np.ndarray
) -> list[np.ndarray]:
    """Apply ``kernel`` to successive blocks of rows, and join each of its results."""
    n = len(arrays[0])
    step = max(1, BLOCK_CELLS // max(int(np.prod(array.shape[1:])) for array in arrays))
    first = kernel(*(array[:step] for array in arrays))
    if n <= step:
        return list(first)
    results = [np.empty((n, *part.shape[1:]), part.dtype) for part in first]

    def store(start: int, parts: Sequence[np.ndarray]) -> None:
        for result, part in zip(results, parts, strict=True):
            result[start : start + step] = part

    def work(starts: range) -> None:
        for start in starts:
            store(start, kernel(*(array[start : start + step] for array in arrays)))

    store(0, first)
    starts = range(step, n, step)
    threads = min(len(starts) // BLOCKS_PER_THREAD, MAX_THREADS, _cores())
    if threads < 2:
        work(starts)
    else:
        share = -(-len(starts) // threads)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, [starts[i : i + share] for i in range(0, len(starts), share)]))
    return results


def less_outcome(values: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Each row less its outcome, in row order. Broadcasting over short rows is slower than this."""
    errors = np.repeat(outcome, values.shape[1]).reshape(values.shape)
    return np.subtract(values, errors, out=errors)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
