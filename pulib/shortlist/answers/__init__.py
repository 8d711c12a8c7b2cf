"""The answers that a search has gathered, and what follows from them.

record.py
    The record of every answer, and the search's progress on today's table.
lines.py
    Turns a sheet, a column or a Series into lines for that record.
rounds.py
    Chooses the rows of the next round.
random_draws.py
    Draws rows at random, in a way that can be checked on a later table.
stopping.py
    Decides from those draws whether the checking may stop.
"""
