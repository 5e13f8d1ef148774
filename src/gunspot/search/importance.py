"""Which settings the validation score depends on most."""

import warnings
from collections.abc import Sequence

import optuna

from gunspot.search.outcomes import Outcome
from gunspot.search.space import Range, Space

_FEWEST_TRIALS = 8
_MOST_TRIALS = 500


def importance(space: Space, outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Each axis's share of the variance in score, by functional ANOVA. Empty if unknown."""
    # Longer runs were picked for their scores, so only the round that all trials took is fair.
    until = outcomes[0].until
    first_round = [o for o in outcomes if o.until == until or "epochs" in space.axes]
    distributions = space.distributions()
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler())
    for outcome in first_round[:: len(first_round) // _MOST_TRIALS + 1]:
        params = {name: getattr(outcome.trial, name) for name in distributions}
        if all(
            isinstance(axis, Range) or params[name] in axis for name, axis in space.axes.items()
        ):
            value = outcome.curves.best_accuracy
            study.add_trial(
                optuna.create_trial(params=params, distributions=distributions, value=value)
            )
    trials = study.get_trials(deepcopy=False)
    if len(distributions) < 2 or len(trials) < _FEWEST_TRIALS or len({t.value for t in trials}) < 2:
        return {}
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}
