"""The scikit-learn classifiers. Start from the file of a method:

- ``ranking``: PUSB and DRSB, which minimise a risk and set a threshold.
- ``unbiased``: UPU, NNPU, LDCE and ElkanNoto, which assume fair labels.
- ``propensity``: LBE and SAREM, which run EM. ``swap`` has their rule for
  telling the classifier from the propensity.
- ``baseline``: NaiveClassifier, the plain rival of them all.

Those files stand on these:

- ``base``: ``fit``, ``predict`` and ``score``, which all methods share.
- ``risk_minimiser``: turns `model` and its settings into a score model.
- ``score_models/``: the linear, kernel and network scores, and their search.
- ``factor_models/``: the models that EM fits, and how it fits them.
- ``members``: keeps a flexible model from memorising its training rows.
- ``naive``: the ordinary classifier of the labels.
- ``threshold_checks``: warnings about the share that is called positive.
- ``table_reader``: lets boosted LBE take a table of any kinds of column.
- ``docstrings``: what several estimators' docstrings have in common.
"""
