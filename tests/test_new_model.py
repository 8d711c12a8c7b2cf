"""A new model is one new file in pulib/models, and nothing else."""

import pickle
import sys

import numpy as np
import pytest

import pulib.estimators.score_models
from pulib import DRSB, PUSB, UPU
from pulib.datasets import label_positives, make_ring

SOURCE = """
from dataclasses import dataclass

import numpy as np

from pulib.estimators.score_models.base import Fit, Model, Plan
from pulib.solvers.newton import minimise


def powers(X):
    return np.column_stack([X, X**2, np.ones(len(X))])


@dataclass(frozen=True)
class QuadricFit(Fit):
    coef_: np.ndarray

    def scores(self, X):
        return powers(X) @ self.coef_


class Quadric(Model):
    name = "quadric"
    default_regs = np.array([1e-3])

    def plan(self, rows, goal, rng):
        reg = self.regs()[0]

        def fit_to(rows):
            return QuadricFit(minimise(powers(rows.X), goal.risk(rows), reg).b)

        return Plan(fit_to, report={"reg_": reg})
"""
X, y, _ = make_ring(600, noise=0.2, random_state=0)
s = label_positives(X, y, 0.5, random_state=1).s
new = make_ring(1000, noise=0.2, random_state=2)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "quadric.py").write_text(SOURCE)
    folders = [*pulib.estimators.score_models.__path__, str(tmp_path)]
    monkeypatch.setattr(pulib.estimators.score_models, "__path__", folders)
    yield
    sys.modules.pop("pulib.estimators.score_models.quadric", None)
    vars(pulib.estimators.score_models).pop("quadric", None)


@pytest.mark.parametrize("kind", [PUSB, DRSB, UPU])
def test_the_estimators_use_it_and_show_its_attributes(kind, installed):
    model = kind(0.4, model="quadric", reg=0.002, random_state=0).fit(X, s)
    model = pickle.loads(pickle.dumps(model))
    assert np.mean(model.predict(new.X) == new.y) > 0.9
    assert (model.model_, model.reg_) == ("quadric", 0.002)
    assert (model.coef_[2:4] < 0).all()  # the positives lie inside


def test_without_its_file_the_name_is_refused():
    with pytest.raises(ValueError, match="'mlp'; got 'quadric'"):
        PUSB(0.4, model="quadric").fit(X, s)
