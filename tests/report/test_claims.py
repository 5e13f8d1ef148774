"""Made-up studies in which the paper is right, and in which it is wrong."""

import numpy as np
import pytest

from gunspot.report import published
from gunspot.report.claims import judge_claims, verdict
from gunspot.report.study import Cell, NetworkStudy, Reproduction, Row
from gunspot.report.table import Number, Table

FIVE = ["adadelta", "adagrad", "adamax", "nadam", "sgd"]


def made_up(sign, seeds=4, keys=("inception", "alexnet")):
    random = np.random.default_rng(0)

    def curves(level, epochs=10, slow=1):
        rising = np.where(np.arange(epochs) < slow, -0.05, 0)
        return (level + rising + random.normal(0, 1e-4, (seeds, epochs))).tolist()

    def network(key):
        base = 0.7 + sign * (0.05 if key == "inception" else -0.05)

        def cell(name, rate, batch):
            liked = rate == (0.01 if name in FIVE[:2] else 0.0001)
            level = base + sign * liked * (0.01 + batch / 25600 + 0.005 * (name == "nadam"))
            slow = 4 + sign * ((batch == 32) + (rate == 0.0001))
            return Cell(
                optimizer=name,
                learning_rate=rate,
                batch_size=batch,
                accuracy=curves(level, slow=slow),
            )

        def row(name, gain):
            level = base + sign * (gain + 0.01 * (name == "nadam"))
            accuracy = np.array(curves(level, 100)) + (sign < 0) * np.linspace(0, 0.1, 100)
            counts = (100 * level + random.normal(0, 0.01, seeds)).tolist()
            return Row(
                optimizer=name,
                learning_rate=1,
                batch_size=2,
                accuracy=accuracy.tolist(),
                tp=counts,
                tn=counts,
            )

        levels = dict.fromkeys(FIVE, base) | dict.fromkeys(
            ["adam", "ftrl", "rmsprop"], base - sign * 0.2
        )
        return NetworkStudy(
            key=key,
            name=key,
            epochs=100,
            screen=[
                Cell(optimizer=n, learning_rate=1, batch_size=32, accuracy=curves(v))
                for n, v in levels.items()
            ],
            grid=[
                cell(n, rate, batch)
                for n in FIVE
                for rate in (0.01, 0.001, 0.0001)
                for batch in (32, 256)
            ],
            baselines=[row(name, 0) for name in FIVE],
            finalists=[row(name, 0.02) for name in FIVE],
            best=None,
        )

    return Reproduction(
        seeds=seeds, test_positives=100, test_negatives=100, networks=[*map(network, keys)]
    )


@pytest.mark.parametrize(("sign", "expected"), [(1, "confirmed"), (-1, "refuted")])
def test_each_claim_follows_the_evidence(sign, expected):
    assert [claim.text for claim in judge_claims(made_up(sign)) if claim.verdict != expected] == []


def test_one_seed_decides_nothing():
    assert {claim.verdict for claim in judge_claims(made_up(1, seeds=1))} == {"undecided"}


def test_a_claim_about_a_missing_network_says_so():
    untested = [c for c in judge_claims(made_up(1, keys=["inception"])) if not c.contrasts]
    assert [claim.test.split("needs ")[1] for claim in untested] == ["--network alexnet."] * 2
    assert {claim.verdict for claim in untested} == {"undecided"}


def test_noise_is_undecided():
    assert verdict([np.array([1.0, 1.1, 0.9]), np.array([1.0, -1.0, 0.5])]) == "undecided"


def test_the_published_counts_give_the_published_means():
    for network, mean in (("inception", 0.8749), ("alexnet", 0.7289)):
        scores = [run.accuracy for key, run in published.TABLE_2.items() if key[0] == network]
        assert np.mean(scores) == pytest.approx(mean, abs=5e-5)
    assert (
        sum(
            published.TABLE_3[key].accuracy > run.accuracy for key, run in published.TABLE_2.items()
        )
        == 7
    )


def test_latex_escapes_text():
    latex = Table("T", ["a_b", "n"], [[r"\input{x} 5%", Number(0.5)]]).latex()
    assert r"\textbackslash{}input\{x\} 5\% & 0.50 \\" in latex
