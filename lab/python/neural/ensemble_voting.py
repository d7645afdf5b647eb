"""Trains a network for each of motion, taps and swipes. The lab counts their votes, as the engine would."""

import json
import sys
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import Literal

import torch
from torch import Tensor, nn

from neural.job import Job
from neural.layers import Convolutions, Directed, OverTime, Recurrent, Scaling
from neural.training import Build, Recipe, train

Network = Literal["CNN", "GRU", "LSTM"]

PROPOSED: dict[str, Network] = {"hold": "CNN", "tap": "GRU", "swipe": "LSTM"}
WINDOW = 70
OTHER_WINDOWS = (30, 50, 90)
PEOPLE = 15
QUICK_PEOPLE = 4
ROUNDS = 4
WIDTH = 48
RECIPE = Recipe(epochs=15, batch=16, learning_rate=0.02, one_against_rest=True)
ENCODER_RECIPE = replace(RECIPE, batch=64, learning_rate=0.01)


def architecture(network: Network) -> Build:
    def build(inputs: Tensor) -> nn.Module:
        channels = inputs.shape[2]
        if network == "CNN":
            return nn.Sequential(Scaling.standard(inputs), Convolutions(channels, WIDTH, 3, 2), OverTime())
        return nn.Sequential(Scaling.standard(inputs), Recurrent(network, channels, WIDTH), OverTime())

    return build


def whole(points: Tensor, window: int) -> Tensor:
    return points[: len(points) // window * window].reshape(-1, window, points.shape[1])


def cut(job: Job, modality: str, window: int) -> list[list[Tensor]]:
    """For each person, on the commonest phone: their rounds, as windows that do not overlap."""
    windows = job.windows(modality)
    labels = windows.labels[windows.labels["phone"] == windows.labels["phone"].mode()[0]]
    own = [torch.from_numpy(windows.inputs[rows.index]).flatten(0, 1) for _, rows in labels.groupby("user")]
    people = QUICK_PEOPLE if job.quick else PEOPLE
    if len(own) < people:
        raise SystemExit(f"{modality}: this takes {people} train people on one phone model, not {len(own)}")
    rounds = [points.tensor_split(ROUNDS) for points in own[:people]]
    return [[whole(part, window) for part in parts] for parts in rounds]


@cache
def probabilities(job: Job, modality: str, network: Network, window: int) -> list[list[Tensor]]:
    """By round and holder: [window, owner], from a network that was trained on the other rounds."""
    print(f"{modality}: {network} on {window} points", file=sys.stderr, flush=True)
    people, rounds = cut(job, modality, window), []
    for held in range(ROUNDS):
        seen = [torch.cat(own[:held] + own[held + 1 :]) for own in people]
        whose = torch.cat([torch.full((len(own),), person) for person, own in enumerate(seen)])
        classifier = train(architecture(network), torch.cat(seen), whose, RECIPE, job)
        tested = [own[held] for own in people]
        rounds.append(list(torch.split(classifier.logits(torch.cat(tested)).sigmoid(), [*map(len, tested)])))
    return rounds


def experiment(job: Job, networks: dict[str, Network], window: int) -> dict[str, object]:
    """A trial is a window of taps, with the same person's motion and swipes at that place, if any."""
    opinions = {modality: probabilities(job, modality, it, window) for modality, it in networks.items()}
    trials = []
    for held, holders in enumerate(opinions["tap"]):
        for holder, taps in enumerate(holders):
            own = {modality: rounds[held][holder].tolist() for modality, rounds in opinions.items()}
            for place in range(len(taps)):
                for owner in range(len(holders)):
                    votes = [(modality, it[place][owner]) for modality, it in own.items() if place < len(it)]
                    trials.append({"round": held, "owner": owner, "holder": holder, "votes": votes})
    return {"networks": networks, "window": window, "trials": trials}


def main() -> None:
    job = Job.from_arguments()
    for modality, network in PROPOSED.items():
        windows = job.windows(modality).for_training()
        inputs, people = torch.from_numpy(windows.inputs), torch.from_numpy(windows.people())
        encoder = train(architecture(network), inputs, people, ENCODER_RECIPE, job).encoder
        job.save(modality, Directed(encoder) if modality == "swipe" else encoder, windows)
    assignments = [dict(zip(PROPOSED, order, strict=True)) for order in permutations(PROPOSED.values())]
    experiments = {
        "assignments": [experiment(job, networks, WINDOW) for networks in assignments],
        "windows": [experiment(job, PROPOSED, window) for window in OTHER_WINDOWS],
    }
    print(json.dumps(experiments))


if __name__ == "__main__":
    main()
