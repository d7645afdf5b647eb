"""The classifiers that the typing paper compares simple logistic regression with.

The input is JSON: an experiment (rows with their best features first, each row's person, and folds), and
trials, each a classifier, a fold and a number of features. The output is each trial's accuracy.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    classifiers = {
        # The paper used Weka, whose nearest neighbour scales each feature to its range.
        "nearest_neighbour": make_pipeline(MinMaxScaler(), KNeighborsClassifier(1)),
        "random_forest": RandomForestClassifier(
            5 if arguments.quick else 100,
            max_features="log2",
            max_leaf_nodes=200,
            random_state=arguments.seed,
        ),
    }
    experiment, trials = json.loads(arguments.experiment.read_text())
    rows, people = np.array(experiment["rows"], dtype=np.float32), np.array(experiment["people"])

    def accuracy(classifier: str, fold: int, size: int) -> float:
        train, test = (experiment["folds"][fold][side] for side in ("train", "test"))
        model = classifiers[classifier].fit(rows[train, :size], people[train])
        return float(model.score(rows[test, :size], people[test]))

    json.dump([accuracy(*trial) for trial in trials], sys.stdout)


if __name__ == "__main__":
    main()
