"""Forges feature rows with a conditional GAN, for `stillyou-lab attack` and the pick-up method.

The input is a JSON list of crowds. A crowd is a list of groups, such as one person's swipes in one
direction, and a group is a list of rows. Each crowd trains a GAN of its own. The output has the same
nesting, with forged rows. As in CTGAN, rows are normalised within their mode, which here is their group,
and both networks are told the group.
"""

import argparse
import json
import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

NOISE = 32
HIDDEN = 96
BATCH = 96


def perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, HIDDEN),
        nn.LeakyReLU(0.2),
        nn.Linear(HIDDEN, HIDDEN),
        nn.LeakyReLU(0.2),
        nn.Linear(HIDDEN, outputs),
    )


def forge(groups: list[Tensor], count: int, steps: int) -> Tensor:
    """Returns [groups, count, features]."""
    centres = torch.stack([rows.mean(0) for rows in groups])
    spreads = torch.stack([rows.std(0, correction=0) for rows in groups])
    labels = torch.cat([torch.full((len(rows),), group) for group, rows in enumerate(groups)])
    real = (torch.cat(groups) - centres[labels]) / spreads[labels].clamp(min=1e-6)
    conditions, varies = one_hot(torch.arange(len(groups))).float(), spreads > 1e-6

    generator = perceptron(NOISE + len(groups), real.shape[1])
    critic = perceptron(real.shape[1] + len(groups), 1)
    generating, criticising = (
        torch.optim.Adam(network.parameters(), 1e-3, betas=(0.5, 0.9), fused=True)
        for network in (generator, critic)
    )

    def generate(labels: Tensor) -> Tensor:
        rows: Tensor = generator(torch.cat([torch.randn(len(labels), NOISE), conditions[labels]], 1))
        return rows * varies[labels]

    def doubt(rows: Tensor, labels: Tensor) -> Tensor:
        logits: Tensor = critic(torch.cat([rows, conditions[labels]], 1))
        return logits

    def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        optimiser.zero_grad()
        torch.autograd.backward(loss.mean())
        optimiser.step()

    for _ in range(steps):
        batch = torch.randint(len(real), (BATCH,))
        own, forged = labels[batch], generate(labels[batch])
        descend(criticising, softplus(doubt(real[batch], own)) + softplus(-doubt(forged.detach(), own)))
        descend(generating, softplus(doubt(forged, own)))

    with torch.no_grad():
        wanted = torch.arange(len(groups)).repeat_interleave(count)
        return (centres[wanted] + spreads[wanted] * generate(wanted)).reshape(len(groups), count, -1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crowds", type=Path)
    parser.add_argument("count", type=int, help="how many rows to forge for each group")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    steps = 10 if arguments.quick else 400
    crowds = [[torch.tensor(rows) for rows in crowd] for crowd in json.loads(arguments.crowds.read_text())]
    forged = [forge(crowd, arguments.count, steps).double().round(decimals=6).tolist() for crowd in crowds]
    sys.stdout.write(json.dumps(forged))


if __name__ == "__main__":
    main()
