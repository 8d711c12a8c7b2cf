"""The sheets that go out to be filled in, and how they are read back.

Lists and audits share this folder. It knows nothing of models or counts.

keys.py
    Gives each row a key. A given row's key must never change.
files.py
    Writes a file safely, and lays out a CSV file.
workbooks.py
    Writes and opens Excel workbooks.
reading.py
    Finds the lines of a filled sheet, and the answer on each.
matching.py
    Finds the row of the table that each line is about.
"""
