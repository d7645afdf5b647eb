"""Trains the swipe encoder.

The columns of its input are laid out in the engine's `modality/swipe/features.rs`.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from crowding import crowding
from freeze import freeze
from progress import counted
from tensors import Windows

EMBEDDING = 128
HIDDEN = 192
PLACE_WAVES = 32
WAVES = 32

STEPS = 1500
PEOPLE = 16
SWIPES = 32
RUN = 4
NOISE = 0.4
PLACE_NOISE = 0.06
PHONE_SHIFT = 0.1
WITHOUT_CHANNEL = 0.15

CHANNELS = [slice(0, 12), slice(12, 24)]
LEVELS = [1, 13]
PLACE = slice(24, 28)
DIRECTION = slice(28, 30)


def compass(swipes: Tensor) -> Tensor:
    """How far each swipe heads right, down, left and up. The largest names its context."""
    return torch.cat([swipes[..., DIRECTION], -swipes[..., DIRECTION]], -1)


class Encoder(nn.Module):
    """A perceptron over a swipe's form and place, joined to a learned kernel map of all its measures.

    The levels of pressure and size never reach the perceptron. They only turn the phases of the map's
    waves, so the product of two embeddings depends on the difference of their levels alone, and a phone
    model's scale cancels. A channel that is not live has a level of zero, and turns nothing.
    """

    mean: Tensor
    scale: Tensor
    noise: Tensor
    place_waves: Tensor

    def __init__(self, swipes: Tensor) -> None:
        super().__init__()
        columns = swipes.shape[1]
        scale, noise = 1 / (swipes.std(0) + 1e-3), torch.full((columns,), NOISE)
        scale[LEVELS], noise[PLACE] = 0, PLACE_NOISE
        self.register_buffer("mean", swipes.mean(0))
        self.register_buffer("scale", scale)
        self.register_buffer("noise", noise)
        # A thumb lands within millimetres of its last place, which is finer than a perceptron resolves.
        self.register_buffer("place_waves", 1.5 * torch.randn(4, PLACE_WAVES) * torch.rand(PLACE_WAVES))
        self.perceptron = nn.Sequential(
            nn.Linear(columns + 2 * PLACE_WAVES, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.SiLU(),
            nn.Linear(HIDDEN, EMBEDDING),
        )
        frequencies = 0.06 * torch.randn(columns, WAVES)
        frequencies[PLACE] *= 5
        self.frequencies = nn.Parameter(frequencies)
        self.level_frequencies = nn.Parameter(0.8 * torch.randn(len(LEVELS), WAVES))
        self.log_gain = nn.Parameter(torch.zeros(()))

    def embed(self, swipes: Tensor) -> Tensor:
        standard = ((swipes - self.mean) * self.scale).clamp(-4, 4)
        if self.training:
            standard = standard + self.noise * torch.randn_like(standard)
            standard = standard + PHONE_SHIFT * torch.randn_like(self.mean)
        place = standard[:, PLACE] @ self.place_waves
        output = self.perceptron(torch.cat([standard, place.cos(), place.sin()], 1))
        # The same finger presses differently in a long swipe than in a flick; `shifts` allows for that.
        shifts, gates, form = output[:, :WAVES], output[:, WAVES : 2 * WAVES], output[:, 2 * WAVES :]
        phases = 3 * swipes[:, LEVELS] @ self.level_frequencies + standard @ self.frequencies + shifts
        amplitudes = gates.sigmoid()
        waves = functional.normalize(torch.cat([amplitudes * phases.cos(), amplitudes * phases.sin()], 1))
        return functional.normalize(torch.cat([self.log_gain.exp() * waves, functional.normalize(form)], 1))

    def forward(self, swipes: Tensor) -> Tensor:
        return torch.cat([compass(swipes), self.embed(swipes)], 1)


@dataclass(frozen=True)
class Person:
    """The swipes of each of someone's sessions, in order."""

    phone: str
    sessions: list[Tensor]


def gather(windows: Windows) -> list[Person]:
    """The people with two sessions or more."""
    people = []
    for (_, _, phone), rows in windows.labels.groupby(["set", "user", "phone"]):
        sessions = [windows.inputs[session.index] for _, session in rows.groupby("session")]
        people.append(
            Person(phone, [torch.from_numpy(swipes) for swipes in sessions if len(swipes) >= SWIPES])
        )
    return [person for person in people if len(person.sessions) >= 2]


def draw(people: list[Person], random: np.random.Generator) -> Tensor:
    """Swipes spread over two sessions each of some people who share a phone model.

    The shape is [person, session, swipe, column]. Mixing models would teach telling phones apart.
    """
    # Long sessions count for only a little more, so that no phone model dominates.
    sizes: NDArray[np.float64] = np.power([sum(map(len, person.sessions)) for person in people], 0.2)
    phone = people[random.choice(len(people), p=sizes / sizes.sum())].phone
    alike = [person for person in people if person.phone == phone]

    def spread(session: Tensor) -> Tensor:
        shares = (random.random() + (np.arange(SWIPES) + random.random(SWIPES)) / SWIPES) % 1
        return session[(shares * len(session)).astype(np.int64)]

    def two_sessions(person: Person) -> Tensor:
        return torch.stack([spread(person.sessions[i]) for i in random.permutation(len(person.sessions))[:2]])

    swipes = torch.stack([two_sessions(alike[i]) for i in random.permutation(len(alike))[:PEOPLE]])
    for channel in CHANNELS:
        if random.random() < WITHOUT_CHANNEL:
            swipes[..., channel] = 0
    return swipes


class Trials(nn.Module):
    """The loss of scoring runs of swipes against references, much as the engine will.

    Each session is dealt into two halves. A run is tried against the other half of its session,
    against its owner's other session, and against the other half's swipes across its own axis.
    """

    def __init__(self) -> None:
        super().__init__()
        self.log_slopes = nn.Parameter(torch.tensor([3.5, 3.0, 3.0]))
        self.offsets = nn.Parameter(torch.tensor([3.0, 1.0, 1.0]))

    def forward(self, embeddings: Tensor, directions: Tensor) -> Tensor:
        def halves(rows: Tensor) -> Tensor:
            width = rows.shape[-1]
            dealt = rows.reshape(-1, SWIPES // RUN // 2, 2, RUN, width).transpose(1, 2)
            return dealt.reshape(-1, SWIPES // 2, width)

        # The bundle's background takes out each direction's mean on a phone model. The batch stands in.
        background = directions.T @ embeddings / (directions.sum(0)[:, None] + 10)
        embeddings = functional.normalize(embeddings - directions @ background)
        embeddings, directions = halves(embeddings), halves(directions)
        same = torch.eye(4)
        along, across = same + 0.1 * same.roll(2, 0) + 0.01, same.roll(1, 0) + same.roll(3, 0) + 0.001
        mixes = torch.stack([along, across])[:, None]
        references = mixes @ (directions.mT @ embeddings) / (mixes @ directions.sum(1)[..., None] + 0.3)
        runs = directions.reshape(-1, RUN, 4).mT @ embeddings.reshape(-1, RUN, EMBEDDING) / RUN
        scores = runs.flatten(1) @ references.flatten(2).mT

        # Halves are numbered so that bit 0 picks the half, bit 1 the session, and the rest the person.
        every = torch.arange(len(embeddings))
        own = every.repeat_interleave(len(runs) // len(every))
        strangers = (own[:, None] // 4 != every // 4).float()
        loss = torch.zeros(())
        for task, (mix, genuine) in enumerate([(0, own ^ 1), (0, own ^ 2), (1, own ^ 1)]):
            logits = scores[mix] * self.log_slopes[task].exp() - self.offsets[task]
            rejecting = functional.softplus(-logits.gather(1, genuine[:, None])).mean()
            accepting = (functional.softplus(logits) * strangers).sum() / strangers.sum()
            loss = loss + rejecting + accepting
        return loss


def train(windows: Windows, seed: int) -> Encoder:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    people, encoder, trials = gather(windows), Encoder(torch.from_numpy(windows.inputs)), Trials()
    scalars = [encoder.level_frequencies, encoder.log_gain, *trials.parameters()]
    optimiser = torch.optim.AdamW([*encoder.perceptron.parameters(), encoder.frequencies], weight_decay=0.2)
    optimiser.add_param_group({"params": scalars, "weight_decay": 0})
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [5e-3, 2e-2], total_steps=STEPS, pct_start=0.1)
    for _ in counted(STEPS):
        swipes = draw(people, random).flatten(0, 2)
        embeddings = encoder.embed(swipes)
        directions = functional.one_hot(compass(swipes).argmax(1), 4).float()
        optimiser.zero_grad()
        torch.autograd.backward(trials(embeddings, directions) + crowding(embeddings))
        optimiser.step()
        schedule.step()
    return encoder.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains the swipe encoder.")
    parser.add_argument("tensors", type=Path, help="the folder that stillyou-lab export-tensors wrote")
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--without-fold", type=int, help="leave these people out, for `calibrate --folds`")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.set_num_threads(1)  # The order of sums, and so the result, would depend on the core count.
    windows = Windows.load(arguments.tensors, "swipe").without_fold(arguments.without_fold)
    freeze(train(windows, arguments.seed), windows.inputs.shape[1:], arguments.out)


if __name__ == "__main__":
    main()
