"""Matrix products for narrow layers, on a block of samples that stays in the processor's cache.

A block is a C-contiguous array with a row for each unit and a column for each of BLOCK samples. Both products
work on tiles of _ROWS x 4 vectors. At an edge a tile repeats the last row, and so writes the same numbers twice.
"""

from typing import Any

import numpy as np

from simulate.compiling import compiled
from simulate.networks.compiled.lanes import LANES, load, multiply_add, spread, store, zeros

BLOCK = 256
_ROWS = 3 if LANES == 8 else 4
"""A tile must fit in the registers, and AVX2 has only 16. A fourth row that is never stored is never computed."""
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
def _store(array: np.ndarray, start: int, offsets: _Four, vectors: _Four) -> None:
    store(array, start + offsets[0] * LANES, vectors[0])
    store(array, start + offsets[1] * LANES, vectors[1])
    store(array, start + offsets[2] * LANES, vectors[2])
    store(array, start + offsets[3] * LANES, vectors[3])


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
    weights: np.ndarray, matrix: tuple[int, int, int], block: np.ndarray, source: range, target: range
) -> None:
    """block[target] = M @ block[source], where `matrix` is the place of M[0, 0] in `weights`, and M's strides."""
    origin, down, across = matrix
    rows, neighbours = target.stop - target.start, (0, 1, 2, 3)
    for column in range(0, BLOCK, 4 * LANES):
        for row in range(0, rows, _ROWS):
            a, b, c, d = _four_from(row, rows)
            first = second = third = fourth = (zeros(), zeros(), zeros(), zeros())
            place = origin
            for inner in source:
                vectors = _load(block, inner * BLOCK + column, neighbours, LANES)
                first = _add_multiple(first, spread(weights, place + a * down), vectors)
                second = _add_multiple(second, spread(weights, place + b * down), vectors)
                third = _add_multiple(third, spread(weights, place + c * down), vectors)
                fourth = _add_multiple(fourth, spread(weights, place + d * down), vectors)
                place += across
            corner = target.start * BLOCK + column
            _store(block, corner + a * BLOCK, neighbours, first)
            _store(block, corner + b * BLOCK, neighbours, second)
            _store(block, corner + c * BLOCK, neighbours, third)
            if _ROWS == 4:
                _store(block, corner + d * BLOCK, neighbours, fourth)


@compiled
def accumulate(block: np.ndarray, left: range, right: range, sums: np.ndarray, origin: int) -> None:
    """Add block[left] @ block[right].T to `sums` from its row `origin` on: a row of LANES parts for each entry."""
    rows, columns = left.stop - left.start, right.stop - right.start
    stride = columns * LANES
    for row in range(0, rows, _ROWS):
        a, b, c, d = _four_from(row, rows)
        for column in range(0, columns, 4):
            others, corner = _four_from(column, columns), origin * LANES
            first = _load(sums, corner + a * stride, others, LANES)
            second = _load(sums, corner + b * stride, others, LANES)
            third = _load(sums, corner + c * stride, others, LANES)
            fourth = _load(sums, corner + d * stride, others, LANES)
            for sample in range(0, BLOCK, LANES):
                vectors = _load(block, right.start * BLOCK + sample, others, BLOCK)
                place = left.start * BLOCK + sample
                first = _add_multiple(first, load(block, place + a * BLOCK), vectors)
                second = _add_multiple(second, load(block, place + b * BLOCK), vectors)
                third = _add_multiple(third, load(block, place + c * BLOCK), vectors)
                fourth = _add_multiple(fourth, load(block, place + d * BLOCK), vectors)
            _store(sums, corner + a * stride, others, first)
            _store(sums, corner + b * stride, others, second)
            _store(sums, corner + c * stride, others, third)
            if _ROWS == 4:
                _store(sums, corner + d * stride, others, fourth)
