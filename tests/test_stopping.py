"""The rule for stopping: its proof, and what it makes of untidy searches."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from pulib import plan_audit
from pulib.shortlist.answers.random_draws import Ticket, draw_at_random
from pulib.shortlist.answers.stopping import KEPT, fewest_too_many, log_factor
from pulib.shortlist.sheets.keys import scramble
from tests.tables import find, report


def patients(n, seed, first=0):
    """Return a table with IDs and a few labels, and the true classes."""
    rng = np.random.default_rng(seed)
    y = rng.random(n) < 0.25
    table = pd.DataFrame(rng.normal(size=(n, 2)) + 2.5 * y[:, None])
    table = table.add_prefix("x").assign(ill=y & (rng.random(n) < 0.3))
    table.index = pd.Index([f"P{first + i:05}" for i in range(n)], name="id")
    return table, pd.Series(y, table.index)


TABLE, TRUTH = patients(900, seed=0)


@pytest.fixture(scope="module")
def search():
    """The first findings, and the filled rounds up to the stop."""
    first = found = find(TABLE, "ill")
    sheets = []
    while not found.stopping():
        sheets.append(found.next_round(50).assign(answer=TRUTH))
        found = found.with_answers(sheets[-1])
    return first, sheets


def test_the_evidence_is_the_product_of_the_rows_factors():
    pool, positives, evidence = 40, 6, 1.0
    for is_yes in [True] * 2 + [False] * 9:
        p = positives / pool
        evidence *= KEPT if is_yes else (1 - KEPT * p) / (1 - p)
        pool, positives = pool - 1, positives - is_yes
    assert np.exp(log_factor(40, 6, 9, 2)) == pytest.approx(evidence)


@pytest.mark.parametrize("n_positives", [2, 3, 4])
def test_over_all_draws_the_evidence_averages_at_most_one(n_positives):
    """Suppose that two of nine rows are positive, and draw three, twice."""
    orders = set(permutations([1] * n_positives + [0] * (9 - n_positives)))
    evidence = []
    for order in orders:
        first, second = sum(order[:3]), sum(order[3:6])
        both = log_factor(9, 2, 3 - first, first)
        both += log_factor(6, 2 - first, 3 - second, second)
        evidence.append(np.exp(both))
    assert np.mean(evidence) <= 1
    assert max(evidence) > 1 or n_positives > 3


def test_the_least_number_that_spoils_the_recall():
    for known in range(200):
        least = next(m for m in range(99) if 10 * known < 9 * (known + m))
        assert fewest_too_many(known, 0.9) == least


def test_every_pair_of_rows_is_as_likely_to_be_drawn():
    hashes, counts = scramble(np.arange(8)), np.zeros((8, 8))
    for seed in range(3000):
        (a, b), ticket = draw_at_random(hashes, 2, 1, 8, seed)
        assert {*np.flatnonzero(ticket.takes(hashes))} == {a, b}
        assert Ticket.read(str(ticket)) == ticket
        counts[a, b] += 1
    assert chisquare(counts[~np.eye(8, dtype=bool)]).pvalue > 0.01


def test_a_search_lists_then_draws_then_stops(search):
    first, sheets = search
    chosen = [how for sheet in sheets for how in sheet.chosen.unique()]
    assert chosen[0] == "top of the list" and chosen[-1] == "at random"
    found = first.with_answers(sheets)
    assert TABLE.ill.sum() + np.nansum(found.answers) >= 0.9 * TRUTH.sum()
    assert len(found.shortlist(900)) > 200
    assert not found.stopping(recall=0.999) and first.stopping().stop is None
    assert "You may stop" in report(found) and "<circle" in report(found)


def test_lists_alone_prove_nothing_until_too_few_rows_are_left(search):
    first, _ = search
    n_rows = len(first.shortlist(900))
    found = first.with_answers(TRUTH[first.shortlist(n_rows - 40).index])
    assert found.stopping().pvalue == 1 and "next_round" in repr(found)
    assert found.with_answers(TRUTH[found.shortlist(20).index]).stopping()


def test_no_way_of_skipping_drawn_rows_brings_a_stop_nearer(search):
    first, sheets = search
    rng, lines = np.random.default_rng(0), pd.concat(sheets)
    drawn = (lines.chosen == "at random").to_numpy()
    # Some drawn rows turn out positive, which a checker might be slow to say.
    lines["answer"] |= drawn & (rng.random(len(lines)) < 0.02)
    honest = first.with_answers(lines).stopping().pvalue
    assert honest < 1
    for skipped in [
        drawn & lines.answer,
        drawn & (rng.random(len(lines)) < 0.03),
        lines["round"] == lines["round"].max(),
    ]:
        typed = lines.answer.astype(object)
        for sheet in [
            lines.assign(answer=typed.mask(skipped, None)),
            lines.assign(answer=typed.mask(skipped, "unsure")),
            lines[~skipped],
        ]:
            assert first.with_answers(sheet).stopping().pvalue >= honest


def test_skipped_rows_come_first_and_answering_them_mends_the_draw(search):
    first, sheets = search
    *earlier, last = sheets
    found = first.with_answers([*earlier, last[5:]])
    assert "still need an answer: 5" in repr(found)
    owed = found.next_round(5)
    assert {*owed.index} == {*last.index[:5]}
    assert {*owed.chosen} == {"by an earlier draw"}
    mended = found.with_answers(owed.assign(answer=TRUTH)).stopping()
    assert mended == first.with_answers(sheets).stopping()


def test_a_sheet_counts_once_in_any_order_and_any_number_of_parts(search):
    first, sheets = search
    lines = pd.concat(sheets).sample(frac=1, random_state=0)
    right = first.with_answers(sheets).stopping()
    assert first.with_answers([lines[:300], lines[100:]]).stopping() == right


def test_rows_that_were_not_drawn_cannot_borrow_a_ticket(search):
    first, sheets = search
    before = first.with_answers(sheets[:-1])
    others = before.shortlist(900)[-60:].drop(
        sheets[-1].index, errors="ignore"
    )
    padded = others.assign(answer="no", draw=sheets[-1].draw.iloc[0])
    assert not before.with_answers(padded).stopping()


def test_a_draw_does_not_cover_rows_that_came_later(search):
    first, sheets = search
    new, truth = patients(300, seed=1, first=900)
    unread = first.with_answers(sheets).shortlist(900).index
    stop = first.with_answers(sheets).stopping()
    assert (
        find(TABLE.drop(unread[-3:]), "ill", answers=sheets).stopping() == stop
    )
    swapped = pd.concat([TABLE.drop(unread[:200]), new[:200]])
    assert not find(swapped, "ill", answers=sheets).stopping()
    found = find(pd.concat([TABLE, new]), "ill", answers=sheets)
    assert "added since the last draw: 300" in repr(found.stopping())
    truth = pd.concat([TRUTH, truth])
    while not found.stopping():
        found = found.with_answers(found.next_round(50).assign(answer=truth))
    known = found.labelled.sum() + np.nansum(found.answers)
    assert known >= 0.9 * truth.sum() and len(found.shortlist(999)) > 100


def test_new_rows_cannot_take_the_place_of_deleted_lines(search):
    first, sheets = search
    *earlier, last = sheets
    new, _ = patients(200, seed=1, first=900)
    unread = first.with_answers(sheets).shortlist(900).index
    table = pd.concat([TABLE.drop(unread[:200]), new.assign(ill=False)])
    table.loc[last.index[:5], "ill"] = True  # flagged, and off the sheet
    found = find(table, "ill", answers=[*earlier, last[5:]])
    owed = found.next_round(900).query("chosen == 'by an earlier draw'")
    verdict = found.with_answers(owed.assign(answer="no")).stopping()
    assert not verdict and "sheets: 5." in verdict.sentence


@pytest.mark.filterwarnings("ignore::pulib.UnreliableFitWarning")
def test_the_finds_of_another_table_prove_nothing(search):
    first, sheets = search
    new = first.for_rows(
        patients(12, seed=1, first=900)[0].drop(columns="ill")
    )
    assert not new.with_answers(sheets).stopping()


def test_unsure_rows_count_as_missed(search):
    first, sheets = search
    lines = pd.concat(sheets).astype({"answer": object})
    lines.iloc[:30, lines.columns.get_loc("answer")] = "unsure"
    verdict = first.with_answers(lines).stopping()
    assert not verdict and "unsure: 30" in verdict.sentence


def test_an_audit_that_says_otherwise_forbids_the_stop(search):
    first, sheets = search
    found = first.with_answers(sheets)
    plan = plan_audit("ill", 30, scores=found, random_state=0)
    verdict = found.with_audit(plan.complete([1, 0] * 15)).stopping()
    assert not verdict and "The audit puts it" in verdict.sentence
