"""Writes the typing, tap and hold encoders.

They are fixed feature maps, with no weight learned from anyone: `stillyou-lab calibrate` fits their
scaling and whitening. Two rules tie them to it. A value that could not be measured is exactly zero.
And the values run from those that every phone gives to those that few give, with pressure and size last.
"""

import argparse
import math
from pathlib import Path

import torch
from torch import Tensor, nn

from freeze import freeze

PRESSES = 10
# The ranks of the nine gaps that describe a pace. The longest two are mostly pauses for thought.
PACE_RANKS = [0, 2, 4, 6]


def log(values: Tensor) -> Tensor:
    return values.clamp(min=1e-6).log()


def centred(values: Tensor) -> Tensor:
    return values - values.mean(1, keepdim=True)


def deviation(values: Tensor) -> Tensor:
    return (centred(values).square().mean(1) + 1e-8).sqrt()


def moments(values: Tensor) -> Tensor:
    """Like every summary here, it takes [batch, presses, columns] to [batch, values]."""
    return torch.cat([values.mean(1), deviation(values)], 1)


def correlation(first: Tensor, second: Tensor) -> Tensor:
    return (centred(first) * centred(second)).mean(1) / (deviation(first) * deviation(second) + 1e-3)


def persistence(values: Tensor) -> Tensor:
    """Below zero for someone who alternates, as two thumbs do."""
    return correlation(values[:, 1:], values[:, :-1])


def skew(values: Tensor) -> Tensor:
    return (centred(values) ** 3).mean(1) / (deviation(values) + 0.02) ** 3


def steps(values: Tensor) -> Tensor:
    return (values[:, 1:] - values[:, :-1]).abs()


def roughness(values: Tensor) -> Tensor:
    return log(steps(values).mean(1) + 0.02)


def ranked(values: Tensor, ranks: list[int]) -> Tensor:
    return values.sort(1).values[:, ranks].flatten(1)


def waves(angles: Tensor) -> Tensor:
    """The mean Fourier features, whose products compare two windows' distributions under a kernel."""
    return torch.cat([angles.cos(), angles.sin()], 2).mean(1)


def periodic(values: Tensor, *periods: float) -> Tensor:
    return waves(torch.cat([values * (2 * math.pi / period) for period in periods], 2))


def measured(readings: Tensor) -> Tensor:
    """One for each window in which the channel is live, and zero for the others."""
    return (readings.flatten(1).amax(1, keepdim=True) > 0).float()


def contact(readings: Tensor, reach: float) -> Tensor:
    """Pressure or size on a log scale. Digitisers report stray zeros, so it stays near its usual level."""
    usual = ranked(log(readings.amax(2, keepdim=True)), [PRESSES // 2])[:, None]
    return usual + (log(readings) - usual).clamp(-reach, reach)


def directions(inputs: int, count: int) -> Tensor:
    return torch.randn(inputs, count, generator=torch.Generator().manual_seed(0))


class Typing(nn.Module):
    """19 values of timing, 22 of pressure and size, and then 16 that hold only within a session."""

    def __init__(self) -> None:
        super().__init__()
        # About one and a half deviations of a key's duration, pressure and size.
        self.directions = directions(3, 8) / torch.tensor([0.45, 0.67, 0.5])[:, None]

    def forward(self, keys: Tensor) -> Tensor:
        gap, dwell = log(keys[:, :-1, 0:1]), log(keys[..., 1:2])
        pace = gap.clamp(max=0)
        pressure, size = contact(keys[..., 2:3], 2), contact(keys[..., 3:4], 2)
        released, pressed, sized = (measured(keys[..., column]) for column in (1, 2, 3))
        parts = [ranked(gap, PACE_RANKS), roughness(pace), periodic(gap, 4, 2, 1), persistence(pace)]
        for values, live in (dwell, released), (size, sized), (pressure, pressed):
            parts += [live * part(values) for part in (moments, roughness, skew, persistence)]
            # How a key answers to the reach for it, and to the reach that follows.
            parts += [live * correlation(pace, side) for side in (values[:, 1:], values[:, :-1])]
            if values is not dwell:
                parts += [live * moments(values.exp()), live * released * correlation(dwell, values)]
        parts += [
            pressed * sized * part for part in (correlation(pressure, size), moments(pressure - size)[:, 1:])
        ]
        together = torch.cat([dwell, pressure, size], 2) @ self.directions
        return torch.cat([*parts, released * pressed * sized * waves(together)], 1)


class Tap(nn.Module):
    """15 values of timing, then those of pressure and size."""

    def __init__(self) -> None:
        super().__init__()
        # About two deviations of a tap's duration, and of its first, highest and last pressure and size.
        self.directions = directions(7, 48) / torch.tensor([0.6, 0.7, 0.7, 0.7, 0.17, 0.17, 0.17])[:, None]

    def forward(self, taps: Tensor) -> Tensor:
        gap, dwell = log(taps[:, :-1, 0:1]), log(taps[..., 1:2])
        pressure, size = contact(taps[..., 2:7], 2), contact(taps[..., 7:12], 0.4)
        pressed, sized = measured(taps[..., 2:7]), measured(taps[..., 7:12])
        parts = [ranked(gap, PACE_RANKS), periodic(gap, 3, 1.5), moments(dwell), periodic(dwell, 2, 1)]
        parts += [correlation(gap, dwell[:, :-1])]
        for values, live, period in (size, sized, 1), (pressure, pressed, 3):
            parts += [live * moments(values), live * correlation(dwell, values[..., 3:4])]
            parts += [live * periodic(values[..., ::2], period, period / 2, period / 4)]
        together = torch.cat([dwell, pressure[..., ::2], size[..., ::2]], 2) @ self.directions
        parts += [pressed * sized * correlation(pressure[..., 3:4], size[..., 3:4])]
        return torch.cat([*parts, pressed * sized * waves(together)], 1)


class Hold(nn.Module):
    """The tilt and how it wanders, then how much each further sensor was stirred."""

    def __init__(self) -> None:
        super().__init__()
        # Tilts count as alike within about a quarter of a radian.
        self.directions = 4 * directions(3, 16)

    def forward(self, presses: Tensor) -> Tensor:
        tilt, stir = presses[..., :3], presses[..., 3:]
        parts = [tilt.mean(1), log(deviation(tilt) + 1e-3), log(ranked(steps(tilt), [4]) + 1e-3)]
        parts += [correlation(tilt[..., 0:1], tilt[..., 1:2]), waves(tilt @ self.directions)]
        felt = (stir > 0).float()
        return torch.cat([*parts, (felt * log(stir + 3e-3)).sum(1) / felt.sum(1).clamp(min=1)], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder for the three ONNX files")
    folder = parser.parse_args().out
    for name, encoder, columns in ("typing", Typing(), 4), ("tap", Tap(), 12), ("hold", Hold(), 13):
        freeze(encoder, (PRESSES, columns), folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
