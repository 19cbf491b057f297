"""The pool of threads."""

import threading

import pytest

from blindpress.errors import UsageError
from blindpress.native.workers import Workers


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_maps_keep_their_order(threads):
    with Workers(threads) as workers:
        table = workers.map(lambda row: workers.map(lambda column: row * column, range(7)), range(9))
    assert table == [[row * column for column in range(7)] for row in range(9)]


def test_items_run_side_by_side():
    meeting = threading.Barrier(3, timeout=60)
    with Workers(3) as workers:
        assert sorted(workers.map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_backlog_is_done_by_the_end_of_its_block_and_raises_what_a_job_did(threads):
    def fill(count):
        done = []
        with workers.backlog() as defer:
            for number in range(count):
                defer(lambda number=number: done.append(number))
        return sorted(done)

    with Workers(threads) as workers:
        assert workers.map(fill, [2000] * 6) == [list(range(2000))] * 6  # Nested, so every thread has one of its own.
        with pytest.raises(ZeroDivisionError), workers.backlog() as defer:
            defer(lambda: 1 / 0)


def test_short_steps_get_one_thread_unless_a_number_was_named():
    reported = []
    with Workers(None, reported.append) as any_number, Workers(3) as three:
        assert (any_number.for_short_steps().count, three.for_short_steps().count) == (1, 3)
        any_number.for_short_steps().advance(0.5)
    assert reported == [0.5]


@pytest.mark.parametrize("failing", range(6))
def test_a_failure_in_any_thread_reaches_the_caller(failing):
    with Workers(3) as workers, pytest.raises(ZeroDivisionError):
        workers.map(lambda item: 1 / (item - failing), range(6))


@pytest.mark.parametrize("total", [0, 1, 7, 1000])
def test_a_split_covers_its_range_once(total):
    with Workers(3) as workers:
        assert [item for span in workers.split(range, total, 3) for item in span] == list(range(total))


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_only_a_whole_positive_number_of_threads_is_taken(threads):
    with pytest.raises(UsageError):
        Workers(threads)
