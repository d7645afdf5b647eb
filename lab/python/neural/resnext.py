"""DeepResNeXt: a residual network of causal convolutions, with three kernel sizes in each block."""

import torch
from torch import Tensor, nn

WIDTH = 48
BRANCH = 16
BLOCKS = 3
KERNELS = (3, 5, 7)


def causal(before: int, after: int, kernel: int) -> nn.Sequential:
    """Padded on the left alone, so that no output depends on a later input."""
    return nn.Sequential(nn.ConstantPad1d((kernel - 1, 0), 0), nn.Conv1d(before, after, kernel, bias=False))


class MultiKernel(nn.Module):
    """Each branch narrows the input and convolves it. Widened again, their sum is added to the input."""

    def __init__(self) -> None:
        super().__init__()
        joined = BRANCH * len(KERNELS)
        self.narrow = nn.Sequential(
            nn.Conv1d(WIDTH, joined, 1, bias=False), nn.BatchNorm1d(joined), nn.ReLU()
        )
        self.branches = nn.ModuleList(causal(BRANCH, BRANCH, kernel) for kernel in KERNELS)
        self.widen = nn.Sequential(nn.ReLU(), nn.Conv1d(joined, WIDTH, 1, bias=False), nn.BatchNorm1d(WIDTH))

    def forward(self, inputs: Tensor) -> Tensor:
        parts = zip(self.branches, self.narrow(inputs).split(BRANCH, 1), strict=True)
        return torch.relu(inputs + self.widen(torch.cat([branch(part) for branch, part in parts], 1)))


class DeepResNeXt(nn.Module):
    """Turns [batch, time, channel] into [batch, WIDTH]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Min-max scaling leaves a small signal on a large offset, which zero padding would turn into a step.
        self.layers = nn.Sequential(nn.BatchNorm1d(channels, affine=False))
        self.layers.extend([causal(channels, WIDTH, 5), nn.BatchNorm1d(WIDTH), nn.ReLU()])
        for _ in range(BLOCKS):
            self.layers.extend([nn.MaxPool1d(2), MultiKernel()])

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.mean(self.layers(inputs.transpose(1, 2)), 2)
