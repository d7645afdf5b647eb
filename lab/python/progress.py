"""Shows that training is getting on."""

import sys
from collections.abc import Iterator


def counted(steps: int) -> Iterator[int]:
    """The numbers of the steps. A terminal sees them go by."""
    shown = sys.stderr.isatty()
    for step in range(steps):
        if shown:
            print(f"step {step + 1} of {steps}", end="\n" if step + 1 == steps else "\r", file=sys.stderr)
        yield step
