"""The table tool: from a raw table to lists, counts and a stopping rule.

Only ``_stored`` imports this folder, and it uses the estimators only
through their public methods. Start reading at ``find.py``.

find.py, findings.py, report.py
    ``find_positives``; the ``Findings`` that it returns; and their report.
table.py
    The user's table with its labels and groups, once they are checked.
intake.py
    Adds whatever the user passes as ``answers`` to a search.
storage.py
    The format in which findings, plans and audits are pickled.
screening/
    Decides which columns the models may use, and finds totals and copies.
ranking/
    The models that order the rows, before and after any answers.
sheets/
    The files that go out to be filled in, and the keys that lead back.
answers/
    The record of the answers, the next round, and the rule for stopping.
audits/
    ``plan_audit``: a stratified sample that counts the hidden positives.

Throughout, a *row* is a case in the user's table, and its *position* counts
from 0. A *line* is a line of a sheet, or of the record of answers.
"""

from pulib.shortlist.answers.stopping import Stopping
from pulib.shortlist.audits.audit import Audit
from pulib.shortlist.audits.plan import AuditPlan, plan_audit, read_audit
from pulib.shortlist.audits.strata import Estimate
from pulib.shortlist.find import find_positives
from pulib.shortlist.findings import Findings

__all__ = [
    "Audit",
    "AuditPlan",
    "Estimate",
    "Findings",
    "Stopping",
    "find_positives",
    "plan_audit",
    "read_audit",
]
