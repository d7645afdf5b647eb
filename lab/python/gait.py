"""Trains the gait encoder, or cross-validates its recipe over train people."""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_curve
from torch import Tensor, nn
from torch.nn import functional

from crowding import crowding
from freeze import freeze
from progress import counted
from tensors import Windows

EMBEDDING = 64
EPOCHS = 60
BATCH = 64
MARGIN = 0.2
SHARPNESS = 16.0
CROP = 200
PACE_SPREAD = 0.06
WITHOUT_GYROSCOPE = 0.1

# The channels are acceleration, then rate of turn, each along up, swing and forward.
MIRROR = torch.tensor([1.0, -1, 1, -1, 1, -1])[:, None]
NO_TURN = torch.tensor([1.0, 1, 1, 0, 0, 0])[:, None]


class Encoder(nn.Module):
    """Five convolutions, pooled over time to their mean and deviation."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before = 6
        for width, kernel, stride, dilation in [
            (32, 7, 2, 1),
            (48, 5, 2, 1),
            (64, 3, 1, 2),
            (64, 3, 1, 4),
            (128, 1, 1, 1),
        ]:
            convolution = nn.Conv1d(before, width, kernel, stride, dilation=dilation, bias=False)
            layers += [convolution, nn.BatchNorm1d(width), nn.ReLU()]
            before = width
        self.convolutions = nn.Sequential(*layers)
        self.projection = nn.Sequential(nn.Linear(2 * before, EMBEDDING), nn.BatchNorm1d(EMBEDDING))

    def forward(self, windows: Tensor) -> Tensor:
        features = self.convolutions(windows)
        mean = features.mean(2, keepdim=True)
        deviation = ((features - mean).square().mean(2) + 1e-5).sqrt()
        return functional.normalize(self.projection(torch.cat([mean.squeeze(2), deviation], 1)))


def augment(windows: Tensor) -> Tensor:
    """The same walks at another pace and vigour, in the other pocket, or on a poorer phone."""
    count, _, points = windows.shape

    def spread(size: float, *shape: int) -> Tensor:
        return size * (2 * torch.rand(count, *shape) - 1)

    def sometimes(chance: float) -> Tensor:
        return torch.rand(count, 1, 1) < chance

    times = torch.arange(CROP) * (1 + spread(PACE_SPREAD, 1, 1))
    times = (times + torch.rand(count, 1, 1) * (points - 2 - times[..., -1:])).expand(-1, 6, -1)
    windows = torch.lerp(windows.gather(2, times.long()), windows.gather(2, times.long() + 1), times.frac())

    # The axes are estimates. Without a gyroscope, the heading is a poor one and may be reversed.
    no_gyroscope = sometimes(WITHOUT_GYROSCOPE)
    reversed_ = sometimes(0.1) | (no_gyroscope & sometimes(0.5))
    heading = spread(0.2, 1, 1) * (1 + 3 * no_gyroscope) + math.pi * reversed_
    up, swing, forward = torch.unflatten(windows, 1, (2, 3)).unbind(2)
    cos, sin = heading.cos(), heading.sin()
    windows = torch.stack([up, cos * swing - sin * forward, sin * swing + cos * forward], 2).flatten(1, 2)

    windows = torch.where(sometimes(0.5), windows * MIRROR, windows)
    windows = torch.where(no_gyroscope, windows * NO_TURN, windows)
    return windows * (1 + spread(0.15, 1, 1) + spread(0.1, 6, 1))


def train(windows: Windows, seed: int) -> Encoder:
    """Tells people apart under an additive-margin softmax, whose class centres are then dropped."""
    torch.manual_seed(seed)
    inputs, people = torch.from_numpy(windows.inputs), torch.from_numpy(windows.people())
    encoder = Encoder()
    centres = nn.Parameter(0.1 * torch.randn(int(people.max()) + 1, EMBEDDING))
    steps = EPOCHS * len(inputs) // BATCH
    optimiser = torch.optim.AdamW([*encoder.parameters(), centres], weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    equal_shares = 1 / torch.bincount(people)[people]
    for _ in counted(steps):
        batch = torch.multinomial(equal_shares, BATCH)
        embeddings = encoder(augment(inputs[batch]))
        cosines = embeddings @ functional.normalize(centres).T
        margins = MARGIN * functional.one_hot(people[batch], len(centres))
        loss = functional.cross_entropy(SHARPNESS * (cosines - margins), people[batch])
        optimiser.zero_grad()
        torch.autograd.backward(loss + crowding(embeddings))
        optimiser.step()
        schedule.step()
    return encoder.eval()


def return_error(encoder: Encoder, windows: Windows, run: int) -> float:
    """The pooled equal error rate of `run` windows against the mean of session 1, per phone model."""
    with torch.no_grad():
        embeddings = encoder(torch.from_numpy(windows.inputs)).numpy()
    people, phones = windows.people(), windows.labels["phone"].to_numpy()
    enrolling = windows.labels["session"].to_numpy() == 1
    scores: list[NDArray[np.float32]] = []
    genuine: list[bool] = []
    for owner in np.unique(people[enrolling]):
        profile = embeddings[enrolling & (people == owner)].mean(0)
        for holder in np.unique(people[phones == phones[people == owner][0]]):
            cosines = embeddings[~enrolling & (people == holder)] @ profile / np.linalg.norm(profile)
            scores.append(cosines[: len(cosines) // run * run].reshape(-1, run).mean(1))
            genuine += [holder == owner] * len(scores[-1])
    false_accepts, true_accepts, _ = roc_curve(genuine, np.concatenate(scores))
    return float(np.maximum(false_accepts, 1 - true_accepts).min())


def cross_validate(windows: Windows, folds: int, seed: int) -> None:
    rates = []
    for fold in range(folds):
        unseen = windows.people() % folds == fold
        encoder = train(windows.where(~unseen), seed)
        rates.append([return_error(encoder, windows.where(unseen), run) for run in (1, 4)])
        print("fold {}: {:.1%} on 5 s, {:.1%} on 20 s".format(fold + 1, *rates[-1]), flush=True)
    print("mean: {:.1%} on 5 s, {:.1%} on 20 s".format(*np.mean(rates, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tensors", type=Path, help="the folder that stillyou-lab export-tensors wrote")
    goal = parser.add_mutually_exclusive_group(required=True)
    goal.add_argument("--out", type=Path, help="the ONNX file to write")
    goal.add_argument("--folds", type=int, help="print equal error rates over this many folds of people")
    parser.add_argument("--without-fold", type=int, help="leave these people out, for `calibrate --folds`")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # The order of sums, and so the result, would depend on the core count.
    windows = Windows.load(arguments.tensors, "gait").without_fold(arguments.without_fold)
    if arguments.out:
        freeze(train(windows, arguments.seed), windows.inputs.shape[1:], arguments.out)
    else:
        cross_validate(windows, arguments.folds, arguments.seed)


if __name__ == "__main__":
    main()
