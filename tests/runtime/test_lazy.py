from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from tenfold.runtime.lazy import lazy


class Meeting:
    def __init__(self, barrier):
        self.barrier = barrier

    @lazy
    def arrival(self):
        return [self.barrier.wait(timeout=30)]


def test_a_value_is_worked_out_once():
    meeting = Meeting(Barrier(1))
    assert meeting.arrival is meeting.arrival


def test_two_threads_work_out_their_values_at_once():
    barrier = Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        arrivals = pool.map(lambda own: own.arrival, [Meeting(barrier), Meeting(barrier)])
    assert sorted(arrivals) == [[0], [1]]
