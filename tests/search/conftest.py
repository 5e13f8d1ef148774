from contextlib import closing

import numpy as np
import pytest

from gunspot.base.workers import Threads
from gunspot.models.head import Heads
from gunspot.models.tail import Tail
from gunspot.search import runner as runner_module
from gunspot.search.journal import Journal
from gunspot.search.runner import Runner
from gunspot.search.stacking import Problem
from gunspot.train.task import Classification


@pytest.fixture
def make_runner(tmp_path):
    """Builds runners on made-up features. Those with the same name share a folder."""
    labels = np.arange(260) % 2 == 0
    x = (np.random.default_rng(0).normal(size=(260, 10)) + 0.6 * labels[:, None]).astype("f")
    task = Classification(x[:100], labels[:100], x[100:], labels[100:])
    problem = Problem(task, 10, lambda *head: Tail(Heads(10, *head)))

    def make(space, name="run", seeds=(0,)):
        (tmp_path / name).mkdir(exist_ok=True)
        journal = Journal(tmp_path / name / "journal.log", space.distributions())
        return Runner(journal, tmp_path / name / "checkpoints", lambda _: problem, workers, seeds)

    with closing(Threads()) as workers:
        yield make


@pytest.fixture
def trained(monkeypatch):
    """Every (trial key, epoch) that was really trained."""
    done, train = [], runner_module.train

    def noting(stack, *arguments):
        epoch, progress = train(stack, *arguments)
        done.extend((t.key, e) for t in stack.trials for e in range(stack.epoch, epoch))
        return epoch, progress

    monkeypatch.setattr(runner_module, "train", noting)
    return done
