"""The two networks of Khorram et al. 2018. Each takes a list of (frames, values) and predicts one dimension."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def _initialize_weights(module: nn.Module) -> None:
    if isinstance(module, nn.Linear | nn.Conv1d):
        assert module.bias is not None
        nn.init.xavier_uniform_(module.weight)
        nn.init.zeros_(module.bias)


def _build_dense_layers(input_size: int, layer_count: int, width: int, activation: type[nn.Module]) -> nn.Sequential:
    hidden = [
        part for sizes in pairwise([input_size] + [width] * layer_count) for part in (nn.Linear(*sizes), activation())
    ]
    return nn.Sequential(*hidden, nn.Linear(width, 1))


class FFNN(nn.Module):
    """A feed-forward network on one eGeMAPS vector for each clip."""

    def __init__(self, input_size: int, layer_count: int, width: int) -> None:
        super().__init__()
        self.dense = _build_dense_layers(input_size, layer_count, width, nn.Tanh)
        self.apply(_initialize_weights)

    def forward(self, clips: Sequence[Tensor]) -> Tensor:
        """Return one prediction for each clip."""
        return self.dense(torch.cat(list(clips)))[:, 0]


class ConvPool(nn.Module):
    """Convolutions with global max pooling (Aldeneh & Mower Provost 2017).

    Clips are concatenated with zeros between them instead of padded to one length. The zeros are restored after each
    convolution and do not affect the maximum, so a prediction does not depend on its batch.
    """

    def __init__(self, input_size: int, layer_count: int, width: int, kernel: int) -> None:
        super().__init__()
        self.kernel = kernel
        self.convolutions = nn.ModuleList(
            nn.Conv1d(*sizes, kernel) for sizes in pairwise([input_size] + [width] * layer_count)
        )
        self.dense = _build_dense_layers(width, layer_count, width, nn.ReLU)
        self.apply(_initialize_weights)

    def forward(self, clips: Sequence[Tensor]) -> Tensor:
        """Return one prediction for each clip."""
        if len(clips) == 1:
            return self.dense(self._convolve_input(clips[0], 1.0).amax(1)[None])[:, 0]
        gap = self.kernel // 2
        joined = torch.cat([functional.pad(clip, (0, 0, 0, gap)) for clip in clips])
        mask = torch.cat([functional.pad(clip.new_ones(len(clip)), (0, gap)) for clip in clips])
        # After ReLU nothing is below zero, so the gaps cannot win the maximum.
        parts = self._convolve_input(joined, mask).split([len(clip) + gap for clip in clips], 1)
        return self.dense(torch.stack([part.max(1).values for part in parts]))[:, 0]

    def _convolve_input(self, frames: Tensor, mask: Tensor | float) -> Tensor:
        x = frames.T[None]
        for convolution in self.convolutions:
            x = convolution(functional.pad(x, ((self.kernel - 1) // 2, self.kernel // 2))).relu() * mask
        return x[0]
