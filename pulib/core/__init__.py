"""The mathematics that the book shows, in NumPy and SciPy alone.

- ``samples``: the two samples, P and U, as weights on the rows.
- ``losses`` and ``risks``: what a fit minimises, as a function of the scores.
- ``objective``: a risk plus a penalty, as a function of the coefficients.
- ``design``, ``kernels`` and ``network``: from features to scores.
- ``criteria``: how held-out scores are judged.
- ``thresholds``: from scores to classes.
"""
