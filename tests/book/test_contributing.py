"""The contributing page's model works as the page says."""

import re
import sys

import pytest

import pulib
from booktools import pages
from pulib.datasets import label_positives, make_ring


@pytest.mark.parametrize("kind", ["PUSB", "DRSB", "UPU", "NNPU"])
def test_the_new_model_takes_one_file(kind, tmp_path, monkeypatch):
    section = pages.text("contributing").split("## Add a model")[1]
    source = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1]
    (tmp_path / "quadratic.py").write_text(source, "utf-8")
    folders = [*pulib.estimators.score_models.__path__, str(tmp_path)]
    monkeypatch.setattr(pulib.estimators.score_models, "__path__", folders)
    X, y, _ = make_ring(2000, random_state=0)
    s, _ = label_positives(X, y, 0.5, random_state=0)
    model = getattr(pulib, kind)(0.4, model="quadratic", random_state=0)
    try:  # no line does better than 0.65 on a ring
        assert (model.fit(X, s).predict(X) == y).mean() > 0.85
    finally:
        sys.modules.pop("pulib.estimators.score_models.quadratic", None)
