"""Loads what `stillyou-lab export-tensors` wrote."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

HELD_OUT = 3


@dataclass(frozen=True)
class Windows:
    """Encoder inputs, with one row of labels each: set, user, session, fold, phone, start_us."""

    inputs: NDArray[np.float32]
    labels: pd.DataFrame

    @staticmethod
    def load(folder: Path, modality: str) -> "Windows":
        labels = pd.read_csv(folder / f"{modality}.csv", dtype={"user": str}, keep_default_na=False)
        return Windows(np.load(folder / f"{modality}.npy"), labels)

    def where(self, chosen: NDArray[np.bool_]) -> "Windows":
        return Windows(self.inputs[chosen], self.labels[chosen].reset_index(drop=True))

    def for_training(self) -> "Windows":
        """Leaves out the people who calibrate an encoder that is trained only once."""
        return self.without_fold(HELD_OUT)

    def without_fold(self, fold: int | None) -> "Windows":
        return self if fold is None else self.where(self.labels["fold"].to_numpy() != fold)

    def people(self) -> NDArray[np.int64]:
        """Each window's person, numbered from zero across all sets."""
        return np.array(self.labels.groupby(["set", "user"]).ngroup(), dtype=np.int64)
