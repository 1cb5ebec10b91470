"""A trace of any length in bounded memory, with every peak kept."""

from collections.abc import Callable, Sequence

import numpy as np

_BATCH_ROWS = 4096


class Envelope:
    """A sink. Of each wanted column it keeps the lowest and the highest point in each of at most `buckets` spans."""

    def __init__(self, along: str, wanted: Callable[[str], bool], buckets: int) -> None:
        self._along, self._wanted, self._buckets = along, wanted, buckets
        self._names: list[str] = []
        # Each part is steps, and x and y for each column.
        self._parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._seen = self._waiting = 0

    def __call__(self, columns: Sequence[str], rows: np.ndarray) -> None:
        self._names = [name for name in columns if self._wanted(name)]
        y = rows[:, [columns.index(name) for name in self._names]].T
        x = np.broadcast_to(rows[:, columns.index(self._along)].copy(), y.shape)
        self._parts.append((self._seen + np.arange(len(rows)), x, y))
        self._seen += len(rows)
        self._waiting += len(rows)
        if self._waiting >= _BATCH_ROWS:
            self._thin()

    def _thin(self) -> None:
        steps, x, y = (np.concatenate(each, axis=-1) for each in zip(*self._parts, strict=True))
        if self._seen > 2 * self._buckets:
            # Spans double, so each holds whole earlier ones.
            width = 1 << (-(-self._seen // self._buckets) - 1).bit_length()
            starts = np.flatnonzero(np.diff(steps // width, prepend=-1))
            lengths, places = np.diff(starts, append=len(steps)), np.arange(len(steps))
            low, high = (
                np.maximum.reduceat(
                    places * (y == each.reduceat(y, starts, axis=1).repeat(lengths, axis=1)), starts, axis=1
                )
                for each in (np.fmin, np.fmax)
            )
            ordered = np.stack([np.minimum(low, high), np.maximum(low, high)], axis=-1)
            kept = np.maximum(ordered, starts[:, None]).reshape(len(y), -1)
            steps, x, y = steps[starts].repeat(2), np.take_along_axis(x, kept, 1), np.take_along_axis(y, kept, 1)
        self._parts, self._waiting = [(steps, x, y)], 0

    @property
    def thinned(self) -> bool:
        return self._seen > 2 * self._buckets

    def series(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By column: x and y of real rows, in order."""
        if not self._seen:
            return {}
        self._thin()
        _, x, y = self._parts[0]
        return {name: (x[at], y[at]) for at, name in enumerate(self._names)}
