"""Makes a training with torch repeatable."""

from collections.abc import Iterator
from contextlib import contextmanager

from wattsplit.inputs.errors import require


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """One thread gives one order of summation, and is no slower for networks this small."""
    torch = require("torch", "rl")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
