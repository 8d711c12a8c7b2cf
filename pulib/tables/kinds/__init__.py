"""The kinds of column. Each knows how to recognise, parse and encode cells.

base.py
    `Kind`, and `Quantity` for the kinds that have one number in each cell.
number.py, times.py
    Numbers; and dates, times of day and durations.
words.py
    Categories and free text.
vector.py
    Lists of numbers, such as embeddings.
identifier.py
    IDs, which only name their rows.

A new kind also needs an entry in ``KINDS``, in ``pulib/tables/reader.py``.
"""
