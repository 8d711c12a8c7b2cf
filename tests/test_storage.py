"""The format in which findings, plans and audits are pickled."""

import io
import pickle
import subprocess
import sys

import joblib
import pytest

from pulib import plan_audit
from pulib.shortlist import storage
from tests.tables import customers, find, report

TABLE, S, Y = customers(300)


@pytest.fixture(scope="module")
def results():
    found = find(TABLE, S)
    plan = plan_audit(S, 40, scores=found, random_state=0)
    audit = plan.complete(Y[plan.rows])
    return {
        "plan": plan,
        "audit": audit,
        "findings": found.with_audit(audit),
        "new rows": found.for_rows(TABLE[:30]),
    }


each_result = pytest.mark.parametrize(
    "name", ["plan", "audit", "findings", "new rows"]
)


@each_result
def test_a_later_format_is_refused(results, name, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT", storage.FORMAT + 1)
        saved = pickle.dumps(results[name])
    with pytest.raises(ValueError, match="later release.*Upgrade"):
        pickle.loads(saved)


@each_result
def test_a_pickle_names_few_of_the_tools_own_modules(results, name):
    named = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("pulib.shortlist"):
                named.add(name)
            return super().find_class(module, name)

    Watcher(io.BytesIO(pickle.dumps(results[name]))).load()
    assert named - {"Estimate"} == {"restore"}


def test_using_findings_does_not_change_their_pickle(results):
    found = pickle.loads(pickle.dumps(results["findings"]))
    size = len(pickle.dumps(found))
    report(found.with_answers(found.next_round(5).assign(answer="no")))
    assert len(pickle.dumps(found)) == pytest.approx(size, rel=0.001)


def test_findings_open_in_a_process_that_has_imported_nothing(
    results, tmp_path
):
    joblib.dump(results["findings"], tmp_path / "findings.joblib")
    program = """
import sys, joblib
print(joblib.load("findings.joblib").shortlist(5).index.tolist())
print("pulib._stored" in sys.modules)
"""
    command = [sys.executable, "-c", program]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    top = results["findings"].shortlist(5).index.tolist()
    assert printed.splitlines() == [str(top), "False"]
