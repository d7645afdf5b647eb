"""What `stillyou-lab reproduce` asks of a method's module, and the rows that it gets back."""

import argparse
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import torch

from freeze import freeze
from tensors import Windows


class Row(TypedDict):
    what: str
    data: str
    paper: float | None
    as_published: float


def row(what: str, data: str, paper_percent: float | None, measured: float) -> Row:
    print(f"{data}: {what}: {measured:.1%}", file=sys.stderr, flush=True)
    paper = None if paper_percent is None else round(paper_percent / 100, 6)
    return Row(what=what, data=data, paper=paper, as_published=measured)


@dataclass(frozen=True)
class Job:
    folder: Path
    features: Path | None
    seed: int
    quick: bool

    @staticmethod
    def from_arguments() -> "Job":
        parser = argparse.ArgumentParser()
        parser.add_argument("folder", type=Path, help="holds the tensors, and takes the encoders")
        parser.add_argument("features", type=Path, nargs="?", help="a published table of features")
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--quick", action="store_true")
        return Job(**vars(parser.parse_args()))

    def windows(self, name: str) -> Windows:
        return Windows.load(self.folder, name)

    def save(self, modality: str, encoder: torch.nn.Module, windows: Windows) -> None:
        # The exporter warns of batch sizes and constant folding, neither of which troubles these graphs.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            freeze(encoder, windows.inputs.shape[1:], self.folder / f"{modality}.onnx")
