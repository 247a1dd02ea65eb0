"""Quasi-Newton corrections (L-BFGS), which restore the coupling between layers that the curvature leaves out."""

import numpy as np

from simulate.compiling import cached, compiled
from simulate.solvers.curvature import Curvature

_MEMORY = 10


class Secants:
    """The last steps s and changes of gradient y, oldest first."""

    def __init__(self, parameters: int) -> None:
        self._pairs = np.empty((0, 2, parameters), dtype=np.float32)

    def add(self, step: np.ndarray, change: np.ndarray) -> None:
        if _dot(step, change) > 1e-20:
            self._pairs = np.concatenate([self._pairs[1 - _MEMORY :], [(step, change)]])

    def direction(self, gradient: np.ndarray, curvature: Curvature) -> np.ndarray:
        """The two-loop recursion around the curvature, which is scaled to agree with the last secant."""
        if not len(self._pairs):
            return curvature.solve(gradient)
        step, change = self._pairs[-1]
        rest, shares = _take_out(self._pairs, gradient)
        scale = _dot(step, change) / _dot(change, curvature.solve(change))
        return _put_back(self._pairs, shares, scale * curvature.solve(rest))


@cached
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """In double precision."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@cached
def _take_out(pairs: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rest, shares = gradient.copy(), np.empty(len(pairs), np.float32)
    for k in range(len(pairs) - 1, -1, -1):
        step, change = pairs[k, 0], pairs[k, 1]
        shares[k] = _dot(step, rest) / _dot(step, change)
        _add_multiple(rest, -shares[k], change)
    return rest, shares


@cached
def _put_back(pairs: np.ndarray, shares: np.ndarray, direction: np.ndarray) -> np.ndarray:
    for k in range(len(pairs)):
        step, change = pairs[k, 0], pairs[k, 1]
        _add_multiple(direction, np.float32(shares[k] - _dot(change, direction) / _dot(step, change)), step)
    return direction


@compiled
def _add_multiple(total: np.ndarray, factor: np.float32, vector: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * vector[i]
