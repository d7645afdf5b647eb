"""Identifies people by their motion with DeepResNeXt, and trains it as a gait encoder."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from sklearn.model_selection import StratifiedKFold
from torch import Tensor, nn

from neural.job import Job, Row, row
from neural.layers import Convolutions, OverTime, Recurrent, Scaling
from neural.resnext import DeepResNeXt
from neural.training import Answers, Build, Recipe, train
from tensors import Windows

Network = Literal["DeepResNeXt", "CNN", "LSTM", "GRU"]

FOLDS = 5
RECIPE = Recipe(epochs=20, batch=32, learning_rate=0.01)
ACTIVITY_FREE = replace(RECIPE, epochs=6)

BOTH = "both sensors"
SENSORS = {"accelerometer": slice(0, 3), "gyroscope": slice(3, 6), BOTH: slice(0, 6)}

# The paper's accuracy and F1 on UCI-HAR, in the order of SENSORS.
TABLE_6 = {
    "walking": [(94.83, 94.55), (94.02, 93.82), (98.43, 98.43)],
    "upstairs": [(91.84, 91.49), (84.00, 83.49), (95.60, 95.50)],
    "downstairs": [(87.41, 86.82), (70.34, 69.65), (95.67, 95.40)],
    "sitting": [(77.99, 76.53), (23.41, 20.17), (87.38, 86.25)],
    "standing": [(74.87, 73.38), (19.94, 18.04), (77.02, 75.39)],
    "lying": [(82.87, 82.22), (26.75, 23.26), (81.89, 80.64)],
}
# Its text gives these only roughly.
ANY_ACTIVITY = [60, 20, 80]
# Its accuracy in the right pocket, from Table 5.
POCKET = {
    "walking": 99.32,
    "upstairs": 97.89,
    "downstairs": 94.23,
    "sitting": 100,
    "standing": 99.27,
    "jogging": 98.93,
}
POCKET_WALKING: dict[Network, float] = {"CNN": 80.85, "LSTM": 97.18, "GRU": 99.30}


def architecture(network: Network) -> Build:
    def build(inputs: Tensor) -> nn.Module:
        scaling, channels = Scaling.min_max(inputs), inputs.shape[2]
        if network == "DeepResNeXt":
            return nn.Sequential(scaling, DeepResNeXt(channels))
        # The baselines get the centring that DeepResNeXt's first layer does.
        front = nn.Sequential(scaling, Scaling.standard(scaling(inputs)))
        if network == "CNN":
            return nn.Sequential(front, Convolutions(channels, 48, 5, stages=2), OverTime())
        return nn.Sequential(front, Recurrent(network, channels, 64, stride=4), OverTime())

    return build


def identify(
    job: Job,
    windows: Windows,
    network: Network = "DeepResNeXt",
    sensors: str = BOTH,
    recipe: Recipe = RECIPE,
    folds: int = 1,
) -> Answers:
    """The paper's protocol, on the first `folds` of its five shuffled folds."""
    inputs, people = torch.from_numpy(windows.inputs[..., SENSORS[sensors]]), windows.people()
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=job.seed).split(people, people))
    return Answers.of(architecture(network), inputs, torch.from_numpy(people), splits[:folds], recipe, job)


def during(activity: str, windows: Windows) -> Windows:
    return windows.where(windows.labels["activity"].to_numpy() == activity)


def at_the_waist(job: Job) -> Iterator[Row]:
    hapt = job.windows("hapt")
    walking = during("walking", hapt)
    headline = identify(job, walking, folds=FOLDS)
    for activity, figures in TABLE_6.items():
        for sensors, (accuracy, f1) in reversed(list(zip(SENSORS, figures, strict=True))):
            is_headline = (activity, sensors) == ("walking", BOTH)
            answers = headline if is_headline else identify(job, during(activity, hapt), sensors=sensors)
            named = "accelerometer and gyroscope" if sensors == BOTH else sensors
            yield row(f"Identification accuracy, {activity}, {named}", "hapt", accuracy, answers.accuracy())
            yield row(f"Identification F1, {activity}, {named}", "hapt", f1, answers.f1())
    for sensors, accuracy in zip(SENSORS, ANY_ACTIVITY, strict=True):
        answers = identify(job, hapt, sensors=sensors, recipe=ACTIVITY_FREE)
        yield row(f"Identification accuracy, activity-free, {sensors}", "hapt", accuracy, answers.accuracy())
    for network in POCKET_WALKING:
        answers = identify(job, walking, network)
        yield row(f"Identification accuracy, {network} baseline, walking", "hapt", None, answers.accuracy())

    # Shuffling puts the halves of each test window into training. Separate runs share nothing.
    first = walking.labels["session"].to_numpy() == 1
    inputs, people = torch.from_numpy(walking.inputs), torch.from_numpy(walking.people())
    runs = [(np.flatnonzero(first), np.flatnonzero(~first))]
    answers = Answers.of(architecture("DeepResNeXt"), inputs, people, runs, RECIPE, job)
    yield row("Identification accuracy, a later walk than in training", "hapt", None, answers.accuracy())
    yield row("Equal error rate, trials with walking", "hapt", None, headline.equal_error())


def in_the_pocket(job: Job) -> Iterator[Row]:
    pocket = job.windows("motionsense")
    for activity, accuracy in POCKET.items():
        answers = identify(job, during(activity, pocket))
        yield row(f"Identification accuracy, {activity}", "motionsense", accuracy, answers.accuracy())
    for network, accuracy in POCKET_WALKING.items():
        what = f"Identification accuracy, {network} baseline, walking"
        yield row(what, "motionsense", accuracy, identify(job, during("walking", pocket), network).accuracy())


def main() -> None:
    job = Job.from_arguments()
    gait = job.windows("gait").for_training()
    inputs, people = torch.from_numpy(gait.inputs), torch.from_numpy(gait.people())
    job.save("gait", train(architecture("DeepResNeXt"), inputs, people, RECIPE, job).encoder, gait)
    print(json.dumps([*at_the_waist(job), *in_the_pocket(job)]))


if __name__ == "__main__":
    main()
