"""Check a sample of rows by hand, and so count the hidden positives.

An audit is a stratified random sample of the unlabeled rows.

plan.py
    ``plan_audit`` and ``read_audit``, and the ``AuditPlan``.
audit.py
    The completed ``Audit``, with its counts and grades.
strata.py
    The mathematics: the strata's sizes, and the interval for a count.
draw.py
    One sample, and the counts that its answers give.
sheet.py, design.py
    The sheet of drawn rows, and the design that its workbook hides.
placing.py
    Finds an audit's rows in today's table, which may have changed.
calibration.py, training.py, bias.py
    Three uses of the answers: probabilities, a classifier, and a test of
    whether the labels are biased.
"""
