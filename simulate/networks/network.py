"""A ReLU network with a bounded output."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from simulate.networks.architecture import Layers, count_parameters


def split(layers: Layers, flat: Tensor) -> list[Tensor]:
    """Views of a flat vector as one matrix [weights | bias] for each layer."""
    parts = flat.split([layer.parameters for layer in layers])
    return [part.view(layer.outputs, layer.inputs + 1) for part, layer in zip(parts, layers, strict=True)]


def trace(layers: Layers, matrices: Sequence[Tensor], inputs: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """Every layer's input and affine output, for rows of `inputs`, by operations that autograd follows."""
    values, affine = [inputs], []
    for layer, matrix in zip(layers, matrices, strict=False):
        affine.append(nn.functional.linear(values[-1], matrix[:, :-1], matrix[:, -1]))
        if len(affine) < len(layers):
            values.append(affine[-1].relu() + values[-layer.skip] if layer.skip else affine[-1].relu())
    return values, affine


class ReluNetwork(nn.Module):
    """x -> clip(offset + scale * layers(x), -bound, bound).

    `offset` and `scale` belong to the last affine map. They stand apart so that the weights are of order 1 in
    any units. All weights are one flat parameter, which second-order solvers need.
    """

    def __init__(self, layers: Layers, bound: float, offset: float = 0.0, scale: float = 1.0) -> None:
        super().__init__()
        self.layers, self.bound, self.offset, self.scale = layers, bound, offset, scale
        self.weights = nn.Parameter(torch.zeros(count_parameters(layers), dtype=torch.float32))

    def unclipped(self, inputs: Tensor) -> Tensor:
        """The layers' output for rows of `inputs`, before offset, scale and clipping."""
        return trace(self.layers, split(self.layers, self.weights), inputs)[1][-1][:, 0]

    def finish(self, outputs: Tensor) -> Tensor:
        return (self.offset + self.scale * outputs).clamp(-self.bound, self.bound)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.finish(self.unclipped(inputs))

    @torch.no_grad()
    def initialise(self, inputs: Tensor, generator: torch.Generator) -> None:
        """Random hidden weights, with each unit's kink through a row of `inputs`, so that none starts dead.

        The last layer is zero: the network starts as the constant `offset`.
        """
        matrices = split(self.layers, self.weights)
        sample = inputs[torch.randint(len(inputs), (256,), generator=generator).to(inputs.device)]
        for index, (layer, matrix) in enumerate(zip(self.layers[:-1], matrices, strict=False)):
            values = trace(self.layers[: index + 1], matrices, sample)[0][-1]
            directions = torch.randn(layer.outputs, layer.inputs, generator=generator).to(values)
            projections = values @ directions.T
            spread = projections.std(dim=0)
            # A block starts near the identity, which it can only add to.
            gain = (0.5 if layer.skip else 1.0) / torch.where(spread > 1e-6, spread, 1)
            units = torch.arange(layer.outputs)
            matrix[:, :-1] = directions * gain[:, None]
            matrix[:, -1] = -projections[units % len(sample), units] * gain
        matrices[-1].zero_()
