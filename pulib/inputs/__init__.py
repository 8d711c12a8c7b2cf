"""Check what users pass, and turn it into training rows and their folds.

The estimators, the diagnostics and ``find_positives`` all share this folder.

- ``arguments``: settings, such as `prior` and `random_state`.
- ``labels``: the labels, weights and groups.
- ``features``: X, as an array, a frame or a sparse matrix.
- ``scaling``: standardising X.
- ``classifiers``: a classifier or score model of the user's own.
- ``training_rows``: the record in which checked rows travel.
- ``splitting``: folds and subsamples of those rows.
- ``reading``: all of the above in one call.
"""
