"""Each kind of column: how it is recognised, and what its cells mean."""

import datetime

import numpy as np
import pandas as pd
import pytest

from pulib import LBE
from pulib.tables.cells import RawColumn
from pulib.tables.kinds.base import Quantity
from pulib.tables.kinds.words import split_words
from pulib.tables.reader import KINDS, guess_kind, stated_kind
from tests.tables import customers, find, hidden_auc, warns

TABLE, S, Y = customers()
DAY = 86_400


def read(cells, given=None):
    column = RawColumn("c", pd.Series(cells))
    kind = guess_kind(column) if given is None else stated_kind(column, given)
    return kind.name, kind.parse(column)


def seconds(*dates):
    return [np.datetime64(date, "s").astype(float) for date in dates]


@pytest.mark.parametrize(
    ("cells", "kind", "meant"),
    [
        (["1,426.77", "$5", "(3)", "n/a"], "number", [1426.77, 5, -3, np.nan]),
        (["1.426,77", "0,5 €", "12 000"], "number", [1426.77, 0.5, 12_000]),
        (["1e-3", "−2", "7-", "1'000"], "number", [0.001, -2, -7, 1000]),
        (["TRUE", "false", ""], "number", [1, 0, np.nan]),
        (["13/01/2020", "2.3.20"], "date", ["2020-01-13", "2020-03-02"]),
        (["01/13/2020", "02/03/62"], "date", ["2020-01-13", "1962-02-03"]),
        (["5 Mar 2021", "2021/3/6"], "date", ["2021-03-05", "2021-03-06"]),
        (["25-Mar-62", "May 1, 1999"], "date", ["1962-03-25", "1999-05-01"]),
        (["Monday, 5 July 2021"], "date", ["2021-07-05"]),
        (["1/13/2020 3:30 PM"], "date", ["2020-01-13T15:30"]),
        (["2020-01-01T09:00+09:00"], "date", ["2020-01-01"]),
        (["9:30", "12:05 am", "1:00:01 PM"], "time", [34_200, 300, 46_801]),
        ([datetime.time(0, 1), None], "time", [60, np.nan]),
        (["36:00:00", "0:01:00"], "duration", [1.5 * DAY, 60]),
        (["2 days 00:00:01", "1h 30m"], "duration", [2 * DAY + 1, 5400]),
        (["-1 days +23:00:00", "PT2M"], "duration", [-3600, 120]),
        (pd.to_timedelta([1, None], "D"), "duration", [DAY, np.nan]),
        ([[1, 2], np.ones(2), None], "vector", [[1, 2], [1, 1], [np.nan] * 2]),
        (["[0.5, 2]", "[ 1.  -3e2]"], "vector", [[0.5, 2], [1, -300]]),
    ],
)
def test_cells_are_recognised_and_parsed(cells, kind, meant):
    name, values = read(cells)
    assert name == kind
    meant = seconds(*meant) if kind == "date" else meant
    np.testing.assert_allclose(values, meant, rtol=1e-12)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["02134", "10001"], "category"),
        (["1", "2", "unknown"], "category"),
        (["March 15", "Jan-20"], "category"),
        (pd.Categorical([3, 1, 2]), "category"),
        ([["red", "big"], ["red"]], "text"),
        ([[1], [1, 2], [1, 2, 3]], "text"),
    ],
)
def test_what_only_looks_like_a_quantity_is_none(cells, kind):
    assert read(cells)[0] == kind


@pytest.mark.parametrize(
    ("cells", "given", "meant"),
    [
        (["1.234", "5"], ("number", ","), [1234, 5]),
        (["007", "012"], "number", [7, 12]),
        (["01/02/2020"], ("date", "day first"), seconds("2020-02-01")),
        ([20200131], ("date", "%Y%m%d"), seconds("2020-01-31")),
        (["1/2/25"], ("date", "day first", 1920), seconds("1925-02-01")),
        (["1/2/62"], ("date", "%d/%m/%y"), seconds("1962-02-01")),
        (["1:30"], "duration", [5400]),
    ],
)
def test_a_stated_kind_settles_what_is_ambiguous(cells, given, meant):
    np.testing.assert_array_equal(read(cells, given)[1], meant)


@pytest.mark.parametrize(
    ("cells", "kind", "names"),
    [
        (["01/02/2020", "3/4/2020"], "ambiguous-cells", ["'day first')"]),
        (["1.234", "567"], "ambiguous-cells", ["('number', ',')"]),
        (["1/13/35", "1/13/45"], "ambiguous-cells", ["'month first', 1920"]),
        ([*map(str, range(500)), "ask Jo"], "unread-cells", ["'ask Jo'"]),
        ([[1, 2], [3, 4], [5]], "unread-cells", ["1 of", "'[5]'"]),
        ([1.5, np.inf, -3.4e38], "no-data", ["2 cells", "inf"]),
    ],
)
def test_cells_that_cannot_be_read_for_sure_are_doubted(cells, kind, names):
    with warns(kind, "'c'", *names):
        read(cells)


@pytest.mark.parametrize("form", ["M8[s]", "M8[D]", object, "zoned"])
def test_a_date_in_any_year_has_its_seconds(form):
    days = np.array(["9999-12-31", "1500-01-01", "1970-01-02", "NaT"], "M8[D]")
    if form == "zoned":
        column = pd.Series(days.astype("M8[s]")).dt.tz_localize("UTC")
    else:
        column = days.astype(form)
    meant = [253_402_214_400, -14_831_769_600, DAY, np.nan]
    np.testing.assert_array_equal(read(column)[1], meant)


@pytest.mark.parametrize("mark", [-999, 99_999, np.inf])
def test_a_mark_of_no_data_is_a_blank(mark):
    table = TABLE[["spend", "age"]]
    with warns("no-data", "'age'"):
        found = find(table.fillna(mark), S)
    assert np.array_equal(found.scores, find(table, S).scores)


def test_a_code_is_the_same_with_or_without_its_zeros():
    table = TABLE[["age"]].assign(zip=np.where(TABLE.spend > 2500, "021", "9"))
    found = find(table, S)
    lost = found.score(table.astype({"zip": int}))
    assert np.array_equal(lost, found.score(table))


def test_words_keep_their_vowel_signs_and_joiners():
    texts = ["धोखा", "நன்றி", "می\u200cخواهم", "naïve", "שָׁלוֹם"]
    assert split_words(", ".join(texts) + " 退款") == [*texts, "退", "款"]


def test_a_vector_is_as_good_as_its_columns():
    X = np.random.default_rng(0).normal(size=(600, 6)) + Y[:, None]
    packed = find(pd.DataFrame({"embedding": [*X]}), S)
    spread = hidden_auc(find(X, S).scores, S, Y)
    assert hidden_auc(packed.scores, S, Y) == pytest.approx(spread, abs=0.01)


@pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")
def test_a_long_vector_does_not_drown_the_other_columns():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"size": rng.normal(size=600) + 2 * Y})
    noisy = table.assign(embedding=[*rng.normal(size=(600, 300))])
    alone, beside = (
        hidden_auc(find(t, S).rankers["line"].to_numpy(), S, Y)
        for t in (table, noisy)
    )
    assert beside > alone - 0.05


def test_midnight_is_next_to_itself():
    hours = np.where(Y, np.arange(600) % 4 + 22, np.arange(600) % 18 + 3) % 24
    table = pd.DataFrame(
        {"at": [f"{h}:{i % 60:02}" for i, h in enumerate(hours)]}
    )
    line = find(table.assign(id=range(600)), S).rankers["line"].to_numpy()
    assert hidden_auc(line, S, Y) > 0.95


class Colour(Quantity):
    name = "colour"
    plural = "colours"

    def from_texts(self, texts):
        numbers = [int(t[1:], 16) if t[:1] == "#" else np.nan for t in texts]
        return np.array(numbers)


def test_a_new_kind_takes_a_class_and_an_entry(monkeypatch):
    monkeypatch.setitem(KINDS, "colour", Colour)
    shades = TABLE.spend.map(lambda v: f"#{int(v) // 20:x}")
    found = find(TABLE[["age"]].assign(shade=shades), S)
    assert found.columns["read as"]["shade"] == "colours"
    assert hidden_auc(found.scores, S, Y) > 0.85


def boosted(table):
    model = LBE(
        0.35,
        model="boosting",
        propensity_features=[],
        swap=False,
        n_starts=1,
        random_state=0,
    )
    return model.fit(table, S)


def test_boosted_lbe_reads_numbers_and_dates_typed_as_text():
    table = TABLE[["spend", "plan", "joined"]]
    typed = table.assign(
        spend=table.spend.map("${:,.2f}".format),
        joined=table.joined.dt.strftime("%d/%m/%Y"),
    )
    model = boosted(table)
    expected = model.decision_function(table)
    assert hidden_auc(expected, S, Y) > 0.85
    assert boosted(typed).decision_function(typed) == pytest.approx(expected)
    assert model.decision_function(typed) == pytest.approx(expected)


def test_boosted_lbe_keeps_the_notation_that_it_was_fitted_with():
    """Alone, the one new date could be read in either way."""
    table = pd.DataFrame({"seen": np.where(Y, "01/12/2020", "13/01/2020")})
    model = boosted(table)
    assert model.predict(pd.DataFrame({"seen": ["01/12/2020"]})) == [1]


def test_boosted_lbe_suggests_no_argument_that_it_lacks():
    spend = TABLE.spend.astype(str).mask(TABLE.index == 3, "ask Jo")
    with warns("unread-cells", "'spend'", "'ask Jo'") as heard:
        boosted(TABLE[["plan"]].assign(spend=spend))
    assert "kinds=" not in str(heard[0].message)
