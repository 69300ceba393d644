"""Predicting from the ECG: the paper's network.

Sex in `ecg/cohort/`, on one CPU thread. The paper's 1,440 fits would take days here, so the protocol is reduced: 16
filters for 64, one start for 20, and one or two networks per fold for eight. There are nine folds. A network trains on
seven, stops early on another, and predicts the ninth. "As printed" keeps all the paper's other settings; "retuned" is
the method `network-retuned`, with a learning rate of 0.001 and no L2.

In view during tuning: this cohort, on which the retuned settings were chosen.
"""

import time
from importlib.util import find_spec

import numpy as np
from bench_predictor import read_beats
from harness import Figure
from scipy.special import expit

from AblationPredictorLib import Outcomes, Settings
from AblationPredictorLib.models.folds import assign_folds
from AblationPredictorLib.validation.measures import Evaluation
from CardiacEPCore.runtime.torch_support import to_tensor


def out_of_fold(method, beats, male, member):
    """Return each patient's probability from one network, which stopped on the fold `member` places after theirs."""
    from AblationPredictorLib.models.network import NetworkEnsemble
    from AblationPredictorLib.models.network_fit import fit_network
    from AblationPredictorLib.models.network_learner import recipe_of

    def examples(rows):
        return to_tensor(beats[rows]), to_tensor(male[rows])

    recipe, scores = recipe_of(Settings(method=method, width=16)), np.empty(len(male))
    folds = assign_folds(male, np.arange(len(male)), 9, 0)
    for fold in range(9):
        test, held = folds == fold, folds == (fold + member) % 9
        _, weights = fit_network(recipe, examples(~test & ~held), examples(held), 9 * member + fold, lambda: None)
        scores[test] = NetworkEnsemble(recipe, [weights]).scores(beats[test])
    return expit(scores)


def figures():
    if not find_spec("torch"):
        yield Figure("The network", "not measured: torch is not installed")
        return
    beats, male = read_beats()
    for name, method, targets in (("Retuned", "network-retuned", [None, 0.87]), ("As printed", "network", [None])):
        start, total = time.process_time(), np.zeros(len(male))
        for count, target in enumerate(targets, 1):
            total += out_of_fold(method, beats, male, count)
            auc, low, high = Evaluation(Outcomes(male), np.arange(len(male)), cross_validated=True).auc(total)
            measured = f"{auc:.3f} ({low:.3f} to {high:.3f}), in {time.process_time() - start:.0f} s"
            yield Figure(f"{name}, {count} per fold: AUC", measured, str(target or ""), target and auc >= target)
