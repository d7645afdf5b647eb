"""Trains an encoder to tell a closed set of people apart, and measures how well it does."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_curve
from torch import Tensor, nn
from torch.nn import functional

from neural.job import Job

QUICK_STEPS = 4
CHUNK = 512
# From this share of the steps on, batch normalisation keeps its statistics. Those of a small batch
# waver by more than two people's postures differ.
SETTLED = 0.5

Build = Callable[[Tensor], nn.Module]
"""Makes an untrained encoder, whose scaling is fitted to the given training inputs."""


@dataclass(frozen=True)
class Recipe:
    epochs: float
    batch: int
    learning_rate: float
    dropout: float = 0.0
    one_against_rest: bool = False
    """Each output is one person's own verifier, in place of a softmax over everyone."""


@dataclass(frozen=True)
class Classifier:
    encoder: nn.Module
    head: nn.Module

    def logits(self, inputs: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([self.head(self.encoder(chunk)) for chunk in torch.split(inputs, CHUNK)])


def train(build: Build, inputs: Tensor, people: Tensor, recipe: Recipe, job: Job) -> Classifier:
    """Adam on cross-entropy. One cycle of the learning rate stands in for the papers' longer training."""
    torch.manual_seed(job.seed)
    encoder, classes = build(inputs), int(people.max()) + 1
    head = nn.Sequential(nn.Dropout(recipe.dropout), nn.Linear(encoder.eval()(inputs[:2]).shape[1], classes))
    network = nn.Sequential(encoder, head).train()
    batch = min(recipe.batch, len(inputs))
    steps = QUICK_STEPS if job.quick else math.ceil(recipe.epochs * len(inputs) / batch)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, total_steps=steps)
    order = torch.cat([torch.randperm(len(inputs)) for _ in range(math.ceil(steps * batch / len(inputs)))])
    for step, chosen in enumerate(torch.split(order, batch)[:steps]):
        if step == int(SETTLED * steps):
            encoder.eval()
        logits, truth = network(inputs[chosen]), people[chosen]
        if recipe.one_against_rest:
            owners = functional.one_hot(truth, classes).float()
            loss = functional.binary_cross_entropy_with_logits(logits, owners)
        else:
            loss = functional.cross_entropy(logits, truth)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)  # Or training may diverge once it has settled.
        optimiser.step()
        schedule.step()
    network.eval()
    return Classifier(encoder, head)


@dataclass(frozen=True)
class Answers:
    """A classifier's logits on test windows, and whose windows they were."""

    logits: Tensor
    people: Tensor

    @staticmethod
    def of(
        build: Build,
        inputs: Tensor,
        people: Tensor,
        splits: list[tuple[NDArray[np.int64], NDArray[np.int64]]],
        recipe: Recipe,
        job: Job,
    ) -> "Answers":
        """Trains anew on the first part of each split, and pools the answers on the second."""
        logits = [train(build, inputs[a], people[a], recipe, job).logits(inputs[b]) for a, b in splits]
        return Answers(torch.cat(logits), torch.cat([people[b] for _, b in splits]))

    def accuracy(self) -> float:
        return float((self.logits.argmax(1) == self.people).double().mean())

    def f1(self) -> float:
        return float(f1_score(self.people, self.logits.argmax(1), average="macro"))

    def equal_error(self) -> float:
        """Of every window tried as every person, with one threshold on the softmax."""
        genuine = self.people[:, None] == torch.arange(self.logits.shape[1])
        false_accepts, true_accepts, _ = roc_curve(genuine.flatten(), self.logits.log_softmax(1).flatten())
        return float(np.maximum(false_accepts, 1 - true_accepts).min())
