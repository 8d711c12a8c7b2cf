"""Each plot draws the model's own numbers, on the axes that it is given."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pulib
from pulib import LBE, PUSB, plots
from pulib.datasets import label_positives, make_gaussians

X, y, _ = make_gaussians(400, random_state=0)
s = label_positives(X, y, 0.5, random_state=0).s


@pytest.fixture
def ax():
    return Figure().subplots()


def test_scores(ax):
    model = PUSB(0.4, model="linear", reg=0.1).fit(X, s)
    assert plots.scores(model, X, s, ax=ax) is ax
    for bars, rows in zip(ax.containers, [s == 0, s == 1], strict=True):
        mean = sum(
            b.get_center()[0] * b.get_height() * b.get_width() for b in bars
        )
        assert mean == pytest.approx(
            model.decision_function(X[rows]).mean(), abs=0.05
        )
    with pytest.raises(ValueError, match="chose nothing"):
        plots.cross_validation(model, ax=ax)


def test_cross_validation_marks_the_best(ax):
    model = PUSB(0.4, n_centres=20, random_state=0).fit(X, s)
    plots.cross_validation(model, ax=ax)
    ((j, i),) = ax.lines[0].get_xydata().astype(int)
    assert ax.images[0].get_array()[i, j] == np.nanmax(
        model.cv_results_["mean_test_score"]
    )
    model = PUSB(0.4, model="linear", random_state=0).fit(X, s)
    assert (
        plots.cross_validation(model, ax=ax).lines[-1].get_xdata()
        == model.reg_
    )


def test_propensity_and_history_see_through_a_pipeline(ax):
    lbe = LBE(0.4, swap=False, random_state=0)
    model = make_pipeline(StandardScaler(), lbe).fit(9 * X, s)
    drawn = (
        plots.propensity(model, 9 * X, s, ax=ax).collections[1].get_offsets()
    )
    np.testing.assert_allclose(
        drawn[:, 1], lbe.propensity(model[0].transform(9 * X[s == 1]))
    )
    assert list(plots.history(model, ax=ax).lines[0].get_ydata()) == list(
        lbe.history_
    )


def test_sensitivity(ax):
    sweep = pulib.sweep_prior(
        PUSB(model="linear"), X, s, [0.3, 0.5], random_state=0
    )
    drawn = {
        line.get_label(): line.get_ydata()
        for line in plots.sensitivity(sweep, ax=ax).lines
    }
    assert list(drawn["recall"]) == list(sweep["recall"])
