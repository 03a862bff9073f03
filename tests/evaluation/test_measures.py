import pytest

from retrieval.evaluation.measures import Outcome, Quality


def test_a_ranking_worked_out_by_hand():
    # Three of four right answers, at ranks 1, 4 and 5.
    quality = Quality.of([Outcome([True, False, False, True, True], relevant=4)], top=4)
    assert quality.map == (1 + 2 / 4 + 3 / 5 + 0) / 4
    assert (quality.precision, quality.recall, quality.accuracy) == (0.5, 0.5, 1)
    assert quality.curve == [1] * 6 + [0.6] * 10 + [0] * 5


def test_an_empty_ranking_scores_nothing_and_a_query_without_an_answer_is_left_out():
    quality = Quality.of([Outcome([True], 1), Outcome([], 2), Outcome([False], 0)], top=10)
    assert (quality.queries, quality.map, quality.accuracy) == (2, 0.5, 0.5)
    assert quality.precision == pytest.approx(0.05)
