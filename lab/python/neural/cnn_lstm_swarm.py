"""Identifies people by touch with a CNN-LSTM that swarms tune, and trains it as a swipe encoder."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from neural.job import Job, Row, row
from neural.layers import Components, Convolutions, Directed, OverTime, Recurrent
from neural.search import POPULATION, RANDOM, Point, minimise
from neural.touchalytics import Sequences
from neural.training import Answers, Recipe, train

Network = Literal["LSTM", "CNN", "CNN-GRU", "CNN-LSTM"]
Split = tuple[NDArray[np.int64], NDArray[np.int64]]

EPOCHS = 8
SEARCH_EPOCHS = 1
SWIPE_EPOCHS = 4
BUDGET = 20
UNTUNED = Recipe(EPOCHS, batch=128, learning_rate=0.001, dropout=0.2)

# The paper's accuracy and equal error rate, from Table 3.
BASELINES: dict[Network, tuple[float, float]] = {
    "LSTM": (96.31, 2.7),
    "CNN": (96.42, 2.6),
    "CNN-GRU": (96.05, 2.8),
    "CNN-LSTM": (95.7, 3.4),
}
PROPOSED = "particle swarm"
SEARCHES = {
    PROPOSED: (99.86, 0.1),
    "cuckoo search": (98.65, 0.25),
    "sea-horse optimisation": (98.78, 0.15),
    RANDOM: (None, None),
}


@dataclass(frozen=True)
class Design:
    """The defaults are the paper's baseline, where it states them."""

    network: Network = "CNN-LSTM"
    filters: int = 64
    kernel: int = 3
    units: int = 100
    recipe: Recipe = UNTUNED

    @staticmethod
    def at(point: Point) -> "Design":
        low, high = np.array([(16, 128), (2, 5), (32, 128), (64, 256), (0.0005, 0.05)]).T
        *counts, learning_rate = (low * (high / low) ** point[:-1]).tolist()
        filters, kernel, units, batch = map(round, counts)
        dropout = float(point[-1]) / 2
        return Design("CNN-LSTM", filters, kernel, units, Recipe(EPOCHS, batch, learning_rate, dropout))

    def lasting(self, epochs: float) -> "Design":
        return replace(self, recipe=replace(self.recipe, epochs=epochs))

    def build(self, inputs: Tensor) -> nn.Module:
        components = Components(inputs)
        layers, width = nn.Sequential(components), components.axes.shape[1]
        if self.network != "LSTM":
            layers.append(Convolutions(width, self.filters, self.kernel, stages=1))
            width = self.filters
        if self.network != "CNN":
            layers.append(Recurrent("GRU" if self.network == "CNN-GRU" else "LSTM", width, self.units))
        return layers.append(OverTime())

    def answers(self, inputs: Tensor, people: Tensor, split: Split, job: Job) -> Answers:
        return Answers.of(self.build, inputs, people, [split], self.recipe, job)


def shuffled(rows: NDArray[np.int64], job: Job) -> Split:
    training, test = train_test_split(rows, test_size=0.2, random_state=job.seed)
    return training, test


def tune(strokes: Sequences, training: NDArray[np.int64], job: Job) -> dict[str, Design]:
    """Each search's choice. A design trains briefly, and is judged on a fifth of the training rows."""
    split, budget = shuffled(training, job), 2 * POPULATION if job.quick else BUDGET

    @cache  # The searches start from the same points.
    def error(design: Design) -> float:
        return (
            1 - design.lasting(SEARCH_EPOCHS).answers(strokes.inputs, strokes.people, split, job).accuracy()
        )

    def best(search: str) -> Design:
        design = Design.at(minimise(search, lambda point: error(Design.at(point)), 6, budget, job.seed))
        print(f"{search} chose {design}", file=sys.stderr, flush=True)
        return design

    return {search: best(search) for search in SEARCHES}


def figures(name: str, data: str, paper: tuple[float | None, float | None], answers: Answers) -> list[Row]:
    return [
        row(f"Accuracy, {name}", data, paper[0], answers.accuracy()),
        row(f"Equal error rate, {name}", data, paper[1], answers.equal_error()),
    ]


def leaks(design: Design, strokes: Sequences, split: Split, job: Job) -> Iterator[Row]:
    """Takes away, one by one, what the paper's protocol gives the network beside behaviour."""
    (training, test), labels = split, strokes.labels()
    tree = DecisionTreeClassifier(random_state=job.seed).fit(labels[training], strokes.people[training])
    alone = float(tree.score(labels[test], strokes.people[test]))
    yield row("Accuracy, a decision tree on phone, document and time alone", "touchalytics", None, alone)

    def documents(*chosen: int) -> NDArray[np.int64]:
        return np.flatnonzero(np.isin(strokes.documents, chosen))

    for what, parts in {
        "without phone, document and time": split,
        "without those, on other documents": (documents(1, 2, 4), documents(3, 5)),
        "without those, a week later": (documents(1, 2, 3, 4, 5), documents(6, 7)),
    }.items():
        answers = design.answers(strokes.behaviour(), strokes.people, parts, job)
        yield row(f"Accuracy, tuned CNN-LSTM {what}", "touchalytics", None, answers.accuracy())


def on_swipes(design: Design, job: Job) -> list[Row]:
    """One training serves both protocols: it sees four fifths of the swipes of the people it may see."""
    swipes = job.windows("swipe").for_training()
    inputs, people = torch.from_numpy(swipes.inputs), torch.from_numpy(swipes.people())
    training, test = shuffled(np.arange(len(people)), job)
    classifier = train(design.build, inputs[training], people[training], design.recipe, job)
    job.save("swipe", Directed(classifier.encoder), swipes)
    answers = Answers(classifier.logits(inputs[test]), people[test])
    return figures(f"CNN-LSTM by {PROPOSED}", "serwadda", SEARCHES[PROPOSED], answers)


def main() -> None:
    job = Job.from_arguments()
    if job.features is None:
        raise SystemExit("name the table of Touchalytics' features after the folder")
    strokes = Sequences.load(job.features, every=12 if job.quick else 1)
    split = shuffled(np.arange(len(strokes.people)), job)
    rows, tuned = [], tune(strokes, split[0], job)
    for network, baseline in BASELINES.items():
        answers = Design(network).answers(strokes.inputs, strokes.people, split, job)
        rows += figures(network, "touchalytics", baseline, answers)
    for search, paper in SEARCHES.items():
        answers = tuned[search].answers(strokes.inputs, strokes.people, split, job)
        rows += figures(f"CNN-LSTM by {search}", "touchalytics", paper, answers)
    rows += leaks(tuned[PROPOSED], strokes, split, job)
    print(json.dumps(rows + on_swipes(tuned[PROPOSED].lasting(SWIPE_EPOCHS), job)))


if __name__ == "__main__":
    main()
