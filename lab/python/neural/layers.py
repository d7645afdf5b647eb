"""The encoders that the papers share. Each turns [batch, time, channel] into [batch, width]."""

from typing import Literal

import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

Cell = Literal["LSTM", "GRU"]

# Hardware that training never saw may read far outside its range.
LIMIT = 6.0
KEPT_VARIANCE = 0.95


class Scaling(nn.Module):
    """Shifts and scales each channel, inside the graph. A channel that never varied becomes zero."""

    origin: Tensor
    scale: Tensor

    def __init__(self, origin: Tensor, extent: Tensor) -> None:
        super().__init__()
        self.register_buffer("origin", origin)
        self.register_buffer("scale", torch.where(extent > 1e-6, 1 / extent, 0))

    @staticmethod
    def standard(inputs: Tensor) -> "Scaling":
        return Scaling(inputs.mean((0, 1)), inputs.std((0, 1)))

    @staticmethod
    def min_max(inputs: Tensor) -> "Scaling":
        return Scaling(inputs.amin((0, 1)), inputs.amax((0, 1)) - inputs.amin((0, 1)))

    def forward(self, inputs: Tensor) -> Tensor:
        return ((inputs - self.origin) * self.scale).clamp(-LIMIT, LIMIT)


class Components(nn.Module):
    """Standardises the channels, and projects them on their principal components."""

    mean: Tensor
    axes: Tensor

    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        self.scaling = Scaling.standard(inputs)
        analysis = PCA(KEPT_VARIANCE).fit(self.scaling(inputs).flatten(0, 1).numpy())
        self.register_buffer("mean", torch.tensor(analysis.mean_).float())
        self.register_buffer("axes", torch.tensor(analysis.components_.T.copy()).float())

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.matmul(self.scaling(inputs) - self.mean, self.axes)


class Convolutions(nn.Module):
    """Stages of convolution and max pooling. The result is still a sequence."""

    def __init__(self, channels: int, filters: int, kernel: int, stages: int) -> None:
        super().__init__()
        self.stages = nn.Sequential()
        for before in [channels] + [filters] * (stages - 1):
            convolution = nn.Conv1d(before, filters, kernel, padding=kernel // 2)
            self.stages.extend([convolution, nn.BatchNorm1d(filters), nn.ReLU(), nn.MaxPool1d(2)])

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.transpose(self.stages(inputs.transpose(1, 2)), 1, 2)


class Recurrent(nn.Module):
    """One recurrent layer, which reads `stride` points at each step. The result is still a sequence."""

    def __init__(self, cell: Cell, channels: int, units: int, stride: int = 1) -> None:
        super().__init__()
        self.layer = {"LSTM": nn.LSTM, "GRU": nn.GRU}[cell](stride * channels, units, batch_first=True)
        self.stride = stride

    def forward(self, inputs: Tensor) -> Tensor:
        steps = inputs.reshape(inputs.shape[0], -1, self.layer.input_size) if self.stride > 1 else inputs
        outputs: Tensor = self.layer(steps)[0]
        return outputs


class OverTime(nn.Module):
    """Ends a sequence in its mean."""

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.mean(1)


class Directed(nn.Module):
    """Leads a swipe's embedding with how far it went right, down, left and up, which names its context."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, paths: Tensor) -> Tensor:
        way = paths[:, -1, :2] - paths[:, 0, :2]
        return torch.cat([way, -way, self.encoder(paths)], 1)
