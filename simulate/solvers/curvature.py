"""An approximate inverse of the Gauss-Newton matrix, in Kronecker-factored form."""

import math

import numpy as np
import torch
from torch import Tensor

from simulate.networks.passes import Passes
from simulate.solvers.outcome import Divergence


class Curvature:
    """The damped Gauss-Newton matrix, kept layer by layer as a diagonal in a Kronecker basis.

    A sample's Jacobian for a layer is signal (x) input. The basis is the product of the eigenvectors of the two
    factors' second moments, and the diagonal in that basis is exact. Memory and time are linear in the number of
    parameters at a fixed width, where the dense matrix would take their square and cube.
    """

    def __init__(self, passes: Passes, inputs: Tensor, damping: float) -> None:
        self._blocks, start = [], 0
        for signal, value in passes.derivatives(inputs):
            left, right = _eigenvectors(signal), _eigenvectors(value)
            sums = _rotated_squares(left, signal) @ _rotated_squares(right, value).T
            diagonal = sums.numpy(force=True) / inputs.shape[1] + damping
            part = slice(start, start := start + diagonal.size)
            self._blocks.append((part, left.numpy(), right.numpy(), diagonal))

    def solve(self, vector: np.ndarray) -> np.ndarray:
        solution = np.empty_like(vector)
        for part, left, right, diagonal in self._blocks:
            rotated = left.T.dot(vector[part].reshape(diagonal.shape)).dot(right)
            solution[part] = left.dot(rotated / diagonal).dot(right.T).ravel()
        return solution


def _eigenvectors(columns: Tensor) -> Tensor:
    # Dead units make clusters of zero eigenvalues, on which single-precision LAPACK can fail to converge.
    moments = (columns @ columns.T).to("cpu", torch.float64)
    if not math.isfinite(moments.trace()):
        raise Divergence("the curvature is not finite")
    return torch.linalg.eigh(moments)[1].float()


def _rotated_squares(basis: Tensor, columns: Tensor) -> Tensor:
    return (basis.T.to(columns.device) @ columns).square_()
