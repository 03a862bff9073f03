import itertools
import time

import pytest

from retrieval.workers import ordered_map


def test_outcomes_come_in_order():
    def slower_first(number):
        time.sleep((5 - number) / 500)
        return number

    assert list(ordered_map(slower_first, range(5), threads=5, ahead=5)) == [0, 1, 2, 3, 4]


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    assert next(ordered_map(str, numbers, threads=2, ahead=3)) == "0"
    assert next(numbers) <= 4


def test_an_error_reaches_the_consumer():
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda number: 1 / number, [1, 0, 2], threads=2, ahead=2))
