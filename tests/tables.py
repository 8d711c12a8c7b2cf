"""A small table as people have them, for the tests of the workflow."""

import io
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from pulib import UnreliableFitWarning, find_positives


def customers(n=600, seed=0):
    """Return a table, s and y. Spending, the plan and one word tell y."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.35
    filler = rng.choice([f"word{c}" for c in "abcdefghijklmnop"], (n, 4))
    angry = rng.random(n) < np.where(y, 0.6, 0.1)
    table = pd.DataFrame(
        {
            "spend": (2000 + 500 * (2 * y + rng.normal(size=n))).round(2),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.normal(45, 9, n)),
            "plan": np.where(rng.random(n) < 0.2 + 0.5 * y, "gold", "basic"),
            "joined": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "note": [
                " ".join([*words, "refund"][: 4 + a])
                for words, a in zip(filler, angry, strict=True)
            ],
        }
    )
    noticed = expit((table.spend.to_numpy() - 3000) / 1000)
    return table, 1 * (y & (rng.random(n) < noticed)), y


def find(table, s, **options):
    options = {"progress": False, "random_state": 0} | options
    return find_positives(table, s, **options)


def hidden_auc(scores, s, y):
    return roc_auc_score(y[s == 0], scores[s == 0])


def report(found, k=5):
    """Return the page that ``to_html`` writes."""
    file = io.StringIO()
    found.to_html(file, k)
    return file.getvalue()


@contextmanager
def warns(kind, *names):
    """Expect a doubt of this kind, whose message has each of the names."""
    with pytest.warns(UnreliableFitWarning, match=rf"\[{kind}\]$") as heard:
        yield heard
    messages = [str(w.message) for w in heard if f"[{kind}]" in str(w.message)]
    assert any(all(name in text for name in names) for text in messages)
