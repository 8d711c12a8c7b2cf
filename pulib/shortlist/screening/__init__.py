"""Compare a table with its labels, before any model is trained.

schema.py
    Reads each column, and records which ones the models use.
leakage.py
    Judges one column: is it an ID, or does it give the label away?
odd_rows.py
    Finds the rows that are no cases of their own: copies and totals.
"""
