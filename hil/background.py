"""Work that may block, such as writing to a disk, kept off the thread that steps the nodes."""

import queue
import threading
from collections.abc import Callable
from typing import Any

MAX_BACKLOG = 1024


class Background:
    """Calls `work` with each item, in order. After a failure it takes no more, and `failure` says why.

    With `may_wait`, a full backlog holds up the caller; otherwise it is a failure.
    """

    def __init__(self, work: Callable[..., object], *, may_wait: bool) -> None:
        self.failure: str | None = None
        self._work, self._may_wait = work, may_wait
        self._items: queue.Queue[tuple[Any, ...] | None] = queue.Queue(8 if may_wait else MAX_BACKLOG)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while (item := self._items.get()) is not None:
            try:
                if not self.failure:
                    self._work(*item)
            except Exception as error:  # the loop must go on, and reports it at the end
                self.failure = getattr(error, "strerror", None) or str(error) or type(error).__name__

    def put(self, *item: Any) -> None:
        try:
            if not self.failure:
                self._items.put(item, self._may_wait)
        except queue.Full:
            self.failure = "the disk did not keep up"

    def finish(self) -> None:
        self._items.put(None)
        self._thread.join()
