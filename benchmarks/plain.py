"""The plain classifiers, which take the unlabeled rows for negatives."""

from typing import Any

from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pulib.core.types import Array

PLAIN = ("logistic regression", "boosting")


def encoded(model: Any) -> Any:
    """Put one-hot encoding, imputation and standardising before a model."""
    encode = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    )
    return make_pipeline(encode, StandardScaler(), model)


def plain_logistic() -> LogisticRegression:
    return LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)


def plain_boosting(seed: int) -> HistGradientBoostingClassifier:
    return HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=500,
        max_depth=4,
        min_samples_leaf=40,
        early_stopping=True,
        random_state=seed,
    )


def plain(method: str, table: Any, seed: int) -> Any:
    """Return "logistic regression" or "boosting", ready for this table."""
    logistic = method == "logistic regression"
    of_words = sparse.issparse(table) or list(table) == ["text"]
    if not of_words:
        return encoded(plain_logistic() if logistic else plain_boosting(seed))
    if logistic:  # TF-IDF's small values want a lighter penalty
        model = plain_logistic().set_params(C=1)
    else:  # scikit-learn's boosting takes no sparse matrix
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(
            max_depth=4, learning_rate=0.05, n_jobs=1, verbose=-1
        )
    if sparse.issparse(table):
        return model
    words = TfidfVectorizer(sublinear_tf=True)
    return make_pipeline(make_column_transformer((words, "text")), model)


def out_of_fold(model: Any, table: Any, s: Array, seed: int) -> Array:
    """Score each row with a model that was fitted to the other four folds."""
    cv = StratifiedKFold(5, shuffle=True, random_state=seed)
    if not hasattr(model, "predict_proba"):
        method = "decision_function"
        return cross_val_predict(model, table, s, cv=cv, method=method)
    chances = cross_val_predict(model, table, s, cv=cv, method="predict_proba")
    return chances[:, 1]
