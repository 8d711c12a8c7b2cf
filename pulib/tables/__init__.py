"""Read a table as people have it, and turn it into numbers.

This folder knows nothing of PU learning. Both ``find_positives`` and boosted
LBE read their tables with it. A table passes through the files in this order.

frames.py
    Takes in a pandas, polars or Arrow frame, and finds columns by name.
cells.py
    One column's cells as they came, and as text.
kinds/
    A class for each kind of column, such as numbers, dates or free text.
reader.py
    Gives each column its kind, and parses the table by those kinds.
encoding.py
    Turns a parsed table into the matrix that a model takes.
"""
