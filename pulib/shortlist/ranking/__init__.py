"""The models that order a table's rows, before and after any answers.

A *scorer* is any object with ``decision_function(X)``, where X holds encoded
rows. A *ranker* is a scorer that takes part in the blend.

rankers.py
    The rankers that each fold trains, and which tables get which.
blend.py
    Trains them in folds, puts them on one scale, and weighs them.
feedback.py
    One more ranker, which learns from the answers.
scorers.py
    Fitted models as plain data, and ways to combine scorers.
explanations.py
    Why a row ranks high, and whether new rows have drifted.
"""
