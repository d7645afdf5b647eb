"""Touchalytics' published stroke features, as sequences of consecutive strokes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

STROKES = 8
# Inputs of the swarm paper that say nothing about behaviour.
LABELS = ["phone_id", "doc_id", "time"]


@dataclass(frozen=True)
class Sequences:
    """One for every stroke that has enough successors in its document, so that neighbours overlap."""

    inputs: Tensor
    """[sequence, stroke, column]. LABELS are the first columns."""
    people: Tensor
    documents: NDArray[np.int64]

    @staticmethod
    def load(path: Path, every: int) -> "Sequences":
        strokes = pd.read_parquet(path).replace([np.inf, -np.inf], np.nan)
        # The table has no timestamps. The gaps between strokes give each person a clock of their own.
        gaps = strokes["inter_stroke_time"].fillna(0)
        strokes["time"] = gaps.groupby(strokes["user_id"]).cumsum() - gaps
        features = strokes[LABELS + [name for name in strokes if name not in [*LABELS, "user_id"]]]
        values = torch.tensor(features.fillna(features.median()).to_numpy(np.float32))
        task = strokes.groupby(["user_id", "doc_id"]).ngroup()
        starts = np.flatnonzero(task == task.shift(1 - STROKES))[::every]
        people = strokes.groupby("user_id").ngroup().to_numpy()
        documents = strokes["doc_id"].to_numpy(np.int64)
        inputs = values[starts[:, None] + np.arange(STROKES)]
        return Sequences(inputs, torch.tensor(people[starts]), documents[starts])

    def behaviour(self) -> Tensor:
        return self.inputs[..., len(LABELS) :]

    def labels(self) -> Tensor:
        """Those of each sequence's first stroke."""
        return self.inputs[:, 0, : len(LABELS)]
