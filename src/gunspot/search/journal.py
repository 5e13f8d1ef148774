"""The record of finished trainings: an Optuna journal, which optuna-dashboard opens.

A training enters as one line, once it has finished. So a kill never leaves a running trial to
clean up, and resuming is just running the search again with the journal as its memory.
"""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial
from pydantic import TypeAdapter

from gunspot.base.errors import GunspotError
from gunspot.search.outcomes import Outcome
from gunspot.train.trial import Curves, Trial

STUDY = "gunspot"
_CURVES = TypeAdapter(Curves)


class _NoLock:
    """The whole run folder is locked. Optuna's lock would outlive a kill and stall resuming."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


class Journal:
    def __init__(self, path: Path, distributions: Mapping[str, BaseDistribution]) -> None:
        self._distributions = distributions
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        _drop_torn_line(path)
        try:
            storage = JournalStorage(JournalFileBackend(str(path), _NoLock()))  # type: ignore[arg-type]
            self._study = optuna.create_study(
                storage=storage,
                study_name=STUDY,
                direction="maximize",
                sampler=optuna.samplers.RandomSampler(),
                load_if_exists=True,
            )
            outcomes = [_outcome(trial) for trial in self._study.get_trials(deepcopy=False)]
        except (ValueError, KeyError, TypeError) as error:
            raise GunspotError(
                f"{path}: the journal is damaged ({error}). Delete it, and the same command "
                "trains its trials again."
            ) from error
        self._outcomes = {(outcome.trial.key, outcome.until): outcome for outcome in outcomes}

    @property
    def outcomes(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def find(self, trial: Trial, until: int) -> Outcome | None:
        return self._outcomes.get((trial.key, until))

    def add(self, outcome: Outcome) -> None:
        trial, curves = outcome.trial, outcome.curves
        if self.find(trial, outcome.until):
            return
        # The paper's default runs may lie outside the user's lists.
        distributions = {
            name: distribution
            for name, distribution in self._distributions.items()
            if not isinstance(distribution, CategoricalDistribution)
            or getattr(trial, name) in distribution.choices
        }
        record = create_trial(
            state=TrialState.FAIL if curves.diverged else TrialState.COMPLETE,
            value=None if curves.diverged else curves.best_accuracy,
            params={name: getattr(trial, name) for name in distributions},
            distributions=distributions,
            intermediate_values=dict(enumerate(curves.val_accuracy, 1)),
            user_attrs={
                "trial": trial.model_dump(),
                "until": outcome.until,
                "curves": asdict(curves),
            },
        )
        self._study.add_trial(record)
        self._outcomes[trial.key, outcome.until] = outcome


def _outcome(record: FrozenTrial) -> Outcome:
    stored = record.user_attrs
    return Outcome(
        Trial(**stored["trial"]), stored["until"], _CURVES.validate_python(stored["curves"])
    )


def _drop_torn_line(path: Path) -> None:
    """Optuna would append to the half line that a kill can leave, and so spoil the next one."""
    with path.open("ab+") as file:
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)
