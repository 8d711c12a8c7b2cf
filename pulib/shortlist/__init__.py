"""All of find_positives: from a raw table to lists, counts and a stop."""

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
