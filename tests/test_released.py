"""What a release stored still opens: its pickles and its sheets.

tests/record_release.py wrote the records.
"""

import gzip
import io
import lzma
import pickle
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import pulib
from tests import record_release as recorder
from tests import record_rounds, record_workflow

STORED = Path(__file__).parent / "stored"


def read(file, parse):
    paths = sorted(STORED.glob(f"*/{file}"))
    assert paths
    return {
        p.parent.name: parse(lzma.decompress(p.read_bytes())) for p in paths
    }


OBJECTS = read("objects.pickle.xz", pickle.loads)
WORKFLOWS = read("workflow.pickle.xz", pickle.loads)
ROUNDS = read("rounds.pickle.xz", pickle.loads)


def each(records, section):
    cases = [
        pytest.param(record, name, id=f"{release} {name}")
        for release, record in records.items()
        for name in record[section]
    ]
    return pytest.mark.parametrize(("record", "name"), cases)


def assert_same(now, before, where):
    """Compare plain data. A dict may have gained keys."""
    if isinstance(before, dict):
        for key, item in before.items():
            assert key in now, f"{where} has lost {key}"
            assert_same(now[key], item, f"{where}[{key!r}]")
    elif isinstance(before, list):
        assert len(now) == len(before), where
        for i, item in enumerate(before):
            assert_same(now[i], item, f"{where}[{i}]")
    elif before is None or isinstance(before, str):
        assert isinstance(now, type(before)) and now == before, where
    else:
        now, before = np.asarray(now), np.asarray(before)
        assert now.shape == before.shape, where
        assert now.dtype.kind == before.dtype.kind, where
        if before.dtype.kind == "f":
            np.testing.assert_allclose(now, before, 1e-7, 1e-9, err_msg=where)
        else:
            np.testing.assert_array_equal(now, before, err_msg=where)


def load(record, entry):
    if record["scikit-learn"] != sklearn.__version__:
        pytest.skip(f"pickled under scikit-learn {record['scikit-learn']}")
    return pickle.loads(entry["pickle"])


def and_pickled_again(value):
    return value, pickle.loads(pickle.dumps(value))


def doubts_allowed():
    category = pulib.UnreliableFitWarning
    return warnings.catch_warnings(action="ignore", category=category)


def test_the_pinned_scikit_learn_has_a_record():
    """Otherwise every test of a pickle would skip, unnoticed."""
    pins = (STORED.parents[1] / "requirements.txt").read_text("utf-8")
    pinned = re.search(r"^scikit-learn==(\S+)", pins, re.MULTILINE)[1]
    assert pinned in {record["scikit-learn"] for record in OBJECTS.values()}


def by_sigma_and_reg(results):
    """Lay out a search as the records have it."""
    regs = pd.unique(results["param_reg"])
    sigmas = pd.unique(results.get("param_sigma", np.array([np.nan])))
    return {
        "sigma": sigmas,
        "reg": regs,
        "score": results["mean_test_score"].reshape(len(sigmas), -1),
        "auc": results["mean_test_auc"].reshape(len(sigmas), -1),
    }


def test_an_estimator_from_a_later_release_is_refused():
    state = pulib.PUSB().__getstate__()
    state["_format"] += 1
    with pytest.raises(ValueError, match="later release"):
        pulib.PUSB().__setstate__(state)


@each(OBJECTS, "fitted")
def test_a_fitted_estimator_answers_as_before(record, name):
    entry, rows = record["fitted"][name], record["rows"]
    parts = recorder.tables(rows, entry["form"])
    for model in and_pickled_again(load(record, entry)):
        for (method, part), before in entry["answers"].items():
            with doubts_allowed():
                if method != "score":
                    warnings.simplefilter("error", pulib.UnreliableFitWarning)
                now = recorder.ask(model, method, *parts[part])
            assert_same(now, before, f"{method} of the {part} rows")
        inner = recorder.innermost(model)
        state = {key: getattr(inner, key) for key in entry["attributes"]}
        if state.get("cv_results_"):
            state["cv_results_"] = by_sigma_and_reg(state["cv_results_"])
        seen = {"attributes": state, "parameters": inner.get_params()}
        for key, now in seen.items():
            assert_same(recorder.plain(now, rows["X"]), entry[key], key)


@each(OBJECTS, "fitted")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fitted_estimator_refits_as_its_clone_does(record, name):
    entry = record["fitted"][name]
    model = load(record, entry)
    X, s = recorder.tables(record["rows"], entry["form"])["train"]
    twin = clone(model)
    with pytest.raises(NotFittedError):
        twin.predict(X)
    # Other rows than at first, so that any state left over would show.
    with doubts_allowed():
        for estimator in model, twin:
            estimator.fit(X[20:], s[20:])
    assert_same(model.decision_function(X), twin.decision_function(X), name)


@each(OBJECTS, "unfitted")
def test_an_unfitted_estimator_fits_as_a_new_one_does(record, name):
    entry, rows = record["unfitted"][name], record["rows"]
    X, s = recorder.tables(rows, entry["form"])["train"]
    for model in and_pickled_again(load(record, entry)):
        now = recorder.plain(model.get_params(), rows["X"])
        assert_same(now, entry["parameters"], "parameters")
        with pytest.raises(NotFittedError):
            model.predict(X)
        with doubts_allowed():
            new = clone(model).fit(X, s)
            model.fit(X, s)
        assert_same(model.decision_function(X), new.decision_function(X), name)


@each(OBJECTS, "others")
def test_a_result_holds_what_it_did(record, name):
    entry = record["others"][name]
    for value in and_pickled_again(load(record, entry)):
        now = recorder.observe(value, record["rows"])
        assert_same(now, entry["seen"], name)


@each(OBJECTS, "scorers")
def test_a_scorer_scores_as_before(record, name):
    entry = record["scorers"][name]
    for scorer in and_pickled_again(load(record, entry)):
        with doubts_allowed():
            now = recorder.judge(scorer, record["rows"])
        assert_same(now, entry["scores"], name)


@each(WORKFLOWS, "results")
def test_findings_plans_and_audits_answer_as_before(record, name):
    entry = record["results"][name]
    for value in and_pickled_again(load(record, entry)):
        with doubts_allowed():
            now = record_workflow.observe(value, entry["table"])
        assert_same(corrected(now), corrected(entry["seen"]), name)


def corrected(seen):
    """Leave out what 0.2.0 got wrong in findings.

    Its reasons rounded cells, and named columns that do not help. Its hits
    could disagree with the list's probabilities.
    """
    if "shortlist" not in seen:
        return seen
    first = re.split(" = | has ", seen["shortlist"]["reasons"][0])[0]
    shortlist = seen["shortlist"] | {"reasons": first}
    return seen | {"shortlist": shortlist, "hits": None}


@each(WORKFLOWS, "sheets")
def test_a_filled_sheet_completes_its_plan_and_its_findings(record, name):
    entry, results = record["sheets"][name], record["results"]
    plan = load(record, results[f"{name}: plan"])
    found = load(record, results[f"{name}: findings"])
    with doubts_allowed():
        audit = plan.complete(pd.read_csv(io.BytesIO(entry["csv"])))
        now = record_workflow.observe(audit, name)
    assert_same(now, results[f"{name}: audit"]["seen"], name)
    assert found.with_audit(audit).hidden == round(audit.hidden)


@each(WORKFLOWS, "sheets")
def test_stored_findings_go_on_in_rounds(record, name, tmp_path):
    stems = [k for k in record["results"] if k.startswith(f"{name}: ")]
    stored = [load(record, record["results"][k]) for k in stems]
    findings = [value for value in stored if hasattr(value, "shortlist")]
    assert findings
    for found in findings:
        top = found.shortlist(20).index
        with doubts_allowed():
            later = found.with_answers(pd.Series(np.arange(20) % 2, top))
            later.to_html(tmp_path / "report.html")
            assert later.shortlist(20).index.intersection(top).empty
        assert later.stopping().stop is not None
        assert np.nansum(later.answers) == np.nansum(found.answers) + 10


@each(ROUNDS, "results")
def test_what_was_stored_in_rounds_keeps_its_answers_and_counts(record, name):
    entry = record["results"][name]
    for value in and_pickled_again(load(record, entry)):
        with doubts_allowed():
            now = record_rounds.observe(value, entry["table"])
        assert_same(now, entry["seen"], name)


@each(ROUNDS, "workbooks")
def test_filled_workbooks_give_the_same_answers_and_counts(
    record, name, tmp_path
):
    def seen(kind):
        return record["results"][f"{name}: {kind}"]["seen"]

    for file, content in record["workbooks"][name].items():
        if file != "new-rows.xlsx":
            (tmp_path / file).write_bytes(content)
    table, s, _ = record_rounds.search(name)
    lists = sorted(tmp_path.glob("round-*"))
    audits = sorted(tmp_path.glob("audit-*"))
    with doubts_allowed():
        listed = pulib.find_positives(table, s, answers=lists, random_state=0)
        audited = listed.with_answers(audits)
        alone = record_rounds.observe(pulib.read_audit(audits[0]), name)
    assert_same(listed.answers, seen("findings after rounds")["answers"], name)
    assert_same(alone, seen("audit 1, from its workbook"), name)
    last = seen("findings after audit 2")
    assert_same(audited.answers, last["answers"], name)
    for count in "hidden", "hidden_interval", "found_share":
        now = np.array(getattr(audited.audit, count))
        assert_same(now, np.array(last["audit"][count]), count)


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.InconsistentVersionWarning"
)
def test_the_first_stored_estimators_answer_as_before():
    packed = (STORED / "0.1.0.pickle.gz").read_bytes()
    rows, stored = pickle.loads(gzip.decompress(packed))
    assert stored
    for model, before in stored:
        for method, expected in before.items():
            now = getattr(model, method)(rows)
            np.testing.assert_allclose(now, expected, 1e-6, 1e-8)
