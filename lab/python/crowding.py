"""The penalty that keeps an encoder from fitting only the people it was trained on."""

from torch import Tensor

WEIGHT = 10.0


def crowding(embeddings: Tensor) -> Tensor:
    """Least when the population fills the sphere evenly.

    With so few people, a network free to cluster them learns these people and no others. An even
    spread keeps the detail that tells new ones apart, and makes a rare habit count for more.
    """
    return WEIGHT * (embeddings.T @ embeddings / len(embeddings)).square().sum()
