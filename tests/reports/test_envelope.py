import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wattsplit.reports.envelope import Envelope

COLUMNS = ("time_s", "power_w")


def thinned(values, pieces, buckets):
    envelope = Envelope("time_s", "power_w".__eq__, buckets)
    for rows in np.array_split(np.column_stack([np.arange(len(values)), values]), pieces):
        envelope(COLUMNS, rows)
        rows[:] = -1  # the loop reuses its rows
    x, y = envelope.series()["power_w"]
    return x.astype(int), y


@given(count=st.integers(1, 30_000), pieces=st.integers(1, 40), buckets=st.integers(1, 300))
def test_keeps_real_points_in_order_and_every_local_peak(count, pieces, buckets):
    values = np.random.default_rng(count).normal(size=count)
    x, y = thinned(values, pieces, buckets)
    assert len(x) <= 2 * buckets
    assert (np.diff(x) >= 0).all()
    assert (values[x] == y).all()
    reach = 2 * -(-count // buckets)
    for start in range(0, count, reach):
        near = y[(x >= start - reach) & (x < start + 2 * reach)]
        assert near.max() >= values[start : start + reach].max()
        assert near.min() <= values[start : start + reach].min()


def test_a_short_run_is_whole():
    assert thinned([3.0, 1, 2], 2, 2)[1].tolist() == [3, 1, 2]


def test_nan_hides_no_peak():
    values = np.full(10_000, np.nan)
    values[4321] = 5
    x, y = thinned(values, 3, 10)
    assert set(x[y == 5]) == {4321}
    assert (np.diff(x) >= 0).all()


def test_memory_does_not_grow_with_the_run():
    envelope, rows = Envelope("time_s", "power_w".__eq__, 1000), np.zeros((500, 2))
    tracemalloc.start()
    for _ in range(4000):
        envelope(COLUMNS, rows)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2e6  # of 32 MB
