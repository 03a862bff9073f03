import itertools
import time

import cv2
import pytest

from retrieval.workers import one_thread_per_call, ordered_map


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


def test_the_limit_on_threads_lasts_until_its_last_user_leaves():
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    first, second = one_thread_per_call(), one_thread_per_call()
    first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    during = cv2.getNumThreads()
    second.__exit__(None, None, None)
    after = cv2.getNumThreads()
    cv2.setNumThreads(before)
    assert (during, after) == (1, 3)
