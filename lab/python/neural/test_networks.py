"""Holds the networks and the searches to what the papers say of them."""

import unittest

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from neural.layers import KEPT_VARIANCE, Components, Scaling
from neural.resnext import DeepResNeXt
from neural.search import RANDOM, SWARMS, Point, minimise


class Networks(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        self.inputs = torch.randn(40, 64, 3) @ torch.randn(3, 6) + 5
        self.rows = self.inputs.flatten(0, 1).numpy()

    def test_nothing_in_deep_resnext_depends_on_a_later_input(self) -> None:
        layers = DeepResNeXt(6).eval().layers
        changed = torch.cat([self.inputs[:, :32], -self.inputs[:, 32:]], 1)
        (early, late), (same, other) = (layers(it.mT).chunk(2, 2) for it in (self.inputs, changed))
        self.assertTrue(torch.equal(early, same))
        self.assertFalse(torch.allclose(late, other))

    def test_min_max_scaling_agrees_with_scikit_learn(self) -> None:
        ours = Scaling.min_max(self.inputs)(self.inputs).flatten(0, 1)
        np.testing.assert_allclose(ours, MinMaxScaler().fit_transform(self.rows), atol=1e-5)

    def test_the_components_agree_with_scikit_learn(self) -> None:
        theirs = make_pipeline(StandardScaler(), PCA(KEPT_VARIANCE)).fit_transform(self.rows)
        np.testing.assert_allclose(Components(self.inputs)(self.inputs).flatten(0, 1), theirs, atol=1e-2)

    def test_every_search_spends_the_same_budget_repeats_and_keeps_its_best(self) -> None:
        errors: list[float] = []

        def error(point: Point) -> float:
            errors.append(float(np.square(point - 0.7).sum()))
            return errors[-1]

        for search in [*SWARMS, RANDOM]:
            errors.clear()
            best = minimise(search, error, 6, 23, seed=1)
            minimise(search, error, 6, 23, seed=1)
            self.assertEqual(errors[:23], errors[23:], search)
            self.assertEqual(min(errors), error(best), search)
