"""The paper's comparators: random forests on tabular features, with the best subset chosen inside each fold."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from AblationPredictorLib.cohort.clinical import Columns, encode, fit_variables, take
from AblationPredictorLib.cohort.outcomes import Outcomes
from AblationPredictorLib.models.roc import auc, youden_threshold
from AblationPredictorLib.settings import Settings
from CardiacEPCore.arrays import FloatArray, IntArray
from CardiacEPCore.errors import InputError
from CardiacEPCore.progress import Progress

# Every subset gets them all. Fewer favour small subsets, which weakens the comparator and so flatters the model.
TREES = 100
MOST_FEATURES_FOR_ALL_SUBSETS = 16
# Beyond this many patients a tree sees a sample of them, so that the time grows no faster than the cohort.
_MOST_ROWS_PER_TREE = 2000


@dataclass(frozen=True)
class ForestPredictions:
    probability: FloatArray
    threshold: FloatArray
    subsets: list[list[str]]
    """The features that each fold chose."""


def _forest(inputs: FloatArray, target: FloatArray, seed: int) -> list[FloatArray]:
    """Grow on the first rows of `inputs`, which have a target. Return their out-of-bag predictions, and the others'.

    scikit-learn's own forests spend four fifths of their time checking and copying each tree's arguments. For a
    yes-or-no target a regression tree splits as a classification tree does, and it also takes a censored one's chance.
    """
    inputs, count, random = np.ascontiguousarray(inputs, np.float32), len(target), np.random.RandomState(seed)
    leaf = int(np.clip(count // 40, 1, 10))
    tree = DecisionTreeRegressor(min_samples_leaf=leaf, max_features="sqrt", random_state=random)
    sums, votes = np.zeros((2, len(inputs)))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(TREES):
            bag = random.randint(count, size=min(count, _MOST_ROWS_PER_TREE))
            drawn = np.bincount(bag, minlength=len(inputs)).astype(float)
            tree.fit(inputs[:count], target, drawn[:count], check_input=False)
            sums += (drawn == 0) * tree.tree_.predict(inputs)[:, 0]
            votes += drawn == 0
    return np.split(np.where(votes > 0, sums / np.maximum(votes, 1), target.mean()), [count])


def check_subsets(features: int) -> None:
    if features > MOST_FEATURES_FOR_ALL_SUBSETS:
        raise InputError(
            f"Trying all subsets of over {MOST_FEATURES_FOR_ALL_SUBSETS} features would take days. "
            "Name fewer clinical columns, or set the forests to 'ranked'."
        )


def count_forests(parameters: int, clinical: int, settings: Settings) -> int:
    """Return how many forests a study grows when it tries all subsets."""
    check_subsets(parameters + clinical)
    sizes = [parameters] * (1 + settings.sex_control) + [clinical, parameters and parameters + clinical] * bool(
        clinical
    )
    return settings.folds * sum(2**size - 1 for size in sizes)


def seconds_per_forest(rows: int) -> float:
    noise, start = np.random.default_rng(0).normal(size=(max(rows, 20), 5)), time.perf_counter()
    _forest(noise[:, 1:], np.asarray(noise[:, 0] > 0, float), 0)
    return time.perf_counter() - start


def _subsets(blocks: Sequence[FloatArray], outcomes: Outcomes, search: str) -> list[Sequence[int]]:
    count = len(blocks)
    if search == "all":
        return [subset for size in range(count) for subset in itertools.combinations(range(count), size + 1)]
    # A forest's own importances favour continuous features over yes-or-no ones, so each is ranked by its own AUC.
    strength = [max(abs(auc(outcomes, inputs) - 0.5) for inputs in block.T) for block in blocks]
    ranked = np.argsort(strength)[::-1].tolist()
    return [ranked[:size] for size in sorted({math.ceil(count / share) for share in (1, 2, 4)})]


def cross_validate_forest(
    columns: Columns, outcomes: Outcomes, groups: IntArray, folds: IntArray, settings: Settings, progress: Progress
) -> ForestPredictions:
    """Subset and threshold come from the out-of-bag predictions for the training rows."""
    probability, threshold = np.empty((2, len(outcomes)))
    chosen = []
    # A patient's second row in the bag would vouch for the first one out of it.
    first_rows = np.sort(np.unique(2 * groups + outcomes.event, return_index=True)[1])
    labels = np.unique(folds)
    for done, fold in enumerate(labels):
        train, test = first_rows[folds[first_rows] != fold], np.flatnonzero(folds == fold)
        known, target, rows = outcomes[train], outcomes.expected(train)[train], np.r_[train, test]
        variables = fit_variables(take(columns, train))
        blocks = [block[rows] if block.size else np.zeros((len(rows), 1)) for block in encode(variables, columns)]
        subsets = _subsets([block[: len(train)] for block in blocks], known, settings.forests)
        best = None
        for tried, subset in enumerate(subsets):
            progress((done + tried / len(subsets)) / len(labels), "Growing the random forests")
            predictions = _forest(np.hstack([blocks[index] for index in subset]), target, settings.seed)
            score = auc(known, predictions[0])
            if best is None or score > best[0]:
                best = score, predictions, subset
        assert best is not None
        out_of_bag, probability[test] = best[1]
        threshold[test] = youden_threshold(known, out_of_bag)
        chosen.append([variables[index].name for index in sorted(best[2])])
    if settings.threshold is not None:
        threshold[:] = settings.threshold
    return ForestPredictions(probability, threshold, chosen)
