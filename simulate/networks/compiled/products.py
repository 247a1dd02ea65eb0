"""Matrix products for narrow layers, on a block of samples that stays in the processor's cache.

A block is a C-contiguous array with a row for each unit and a column for each of BLOCK samples. Both products
work on tiles of _ROWS x 4 vectors. At an edge a tile repeats the last row, and so writes the same numbers twice.
"""

from typing import Any

import numpy as np

from simulate.compiling import compiled
from simulate.networks.compiled.lanes import LANES, load, multiply_add, spread, store, zeros

BLOCK = 192
_ROWS = 3 if LANES == 8 else 4
"""AVX2's 16 registers take 3 x 4 sums, 3 held factors and 1 passing one. A row never stored is never computed."""
_Four = tuple[Any, Any, Any, Any]


@compiled
def _four_from(first: int, count: int) -> _Four:
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@compiled
def _load(array: np.ndarray, start: int, offsets: _Four, step: int) -> _Four:
    return (
        load(array, start + offsets[0] * step),
        load(array, start + offsets[1] * step),
        load(array, start + offsets[2] * step),
        load(array, start + offsets[3] * step),
    )


@compiled
def _spread(array: np.ndarray, start: int, offsets: _Four, step: int) -> _Four:
    return (
        spread(array, start + offsets[0] * step),
        spread(array, start + offsets[1] * step),
        spread(array, start + offsets[2] * step),
        spread(array, start + offsets[3] * step),
    )


@compiled
def _store(array: np.ndarray, start: int, offsets: _Four, step: int, vectors: _Four) -> None:
    store(array, start + offsets[0] * step, vectors[0])
    store(array, start + offsets[1] * step, vectors[1])
    store(array, start + offsets[2] * step, vectors[2])
    if _ROWS == 4:
        store(array, start + offsets[3] * step, vectors[3])


@compiled
def _add_multiple(sums: _Four, factor: Any, vectors: _Four) -> _Four:
    return (
        multiply_add(factor, vectors[0], sums[0]),
        multiply_add(factor, vectors[1], sums[1]),
        multiply_add(factor, vectors[2], sums[2]),
        multiply_add(factor, vectors[3], sums[3]),
    )


@compiled
def multiply(
    weights: np.ndarray,
    matrix: tuple[int, int, int],
    block: np.ndarray,
    source: range,
    target: int,
    height: int,
) -> None:
    """Write M @ block[source] to the block from row `target` on.

    M has `height` rows, and `matrix` is the place of M[0, 0] in `weights`, and M's strides.
    """
    origin, down, across = matrix
    for column in range(0, BLOCK, 4 * LANES):
        for row in range(0, height, _ROWS):
            rows = _four_from(row, height)
            first = second = third = fourth = (zeros(), zeros(), zeros(), zeros())
            for inner in range(source.stop - source.start):
                held = _spread(weights, origin + inner * across, rows, down)
                place = (source.start + inner) * BLOCK + column
                first = _add_multiple(first, load(block, place), held)
                second = _add_multiple(second, load(block, place + LANES), held)
                third = _add_multiple(third, load(block, place + 2 * LANES), held)
                fourth = _add_multiple(fourth, load(block, place + 3 * LANES), held)
            corner = target * BLOCK + column
            _store(block, corner, rows, BLOCK, first)
            _store(block, corner + LANES, rows, BLOCK, second)
            _store(block, corner + 2 * LANES, rows, BLOCK, third)
            _store(block, corner + 3 * LANES, rows, BLOCK, fourth)


@compiled
def accumulate(block: np.ndarray, left: range, right: range, sums: np.ndarray, origin: int) -> None:
    """Add block[left] @ block[right].T to `sums` from its row `origin` on: a row of LANES parts for each entry."""
    height, width = left.stop - left.start, right.stop - right.start
    stride = width * LANES
    for row in range(0, height, _ROWS):
        rows = _four_from(row, height)
        for column in range(0, width, 4):
            a, b, c, d = _four_from(column, width)
            first = _load(sums, (origin + a) * LANES, rows, stride)
            second = _load(sums, (origin + b) * LANES, rows, stride)
            third = _load(sums, (origin + c) * LANES, rows, stride)
            fourth = _load(sums, (origin + d) * LANES, rows, stride)
            for sample in range(0, BLOCK, LANES):
                held = _load(block, left.start * BLOCK + sample, rows, BLOCK)
                place = right.start * BLOCK + sample
                first = _add_multiple(first, load(block, place + a * BLOCK), held)
                second = _add_multiple(second, load(block, place + b * BLOCK), held)
                third = _add_multiple(third, load(block, place + c * BLOCK), held)
                fourth = _add_multiple(fourth, load(block, place + d * BLOCK), held)
            _store(sums, (origin + a) * LANES, rows, stride, first)
            _store(sums, (origin + b) * LANES, rows, stride, second)
            _store(sums, (origin + c) * LANES, rows, stride, third)
            _store(sums, (origin + d) * LANES, rows, stride, fourth)
