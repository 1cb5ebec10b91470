"""A list of integers, stored in the fewest bytes, as a block that gives one by its position."""

import numpy as np

from wattsplit.controller.inference.parts import Kernel, named, narrowest
from wattsplit.controller.subset.decorator import block

# About what each way of reading adds in code.
_UNPACK_BYTES = 40
_INDIRECT_BYTES = 12


def column(values: np.ndarray, name: str) -> Kernel:
    """A plain table, a stream of bit fields, or such a stream of positions in a table of the distinct values."""
    distinct, positions = np.unique(values, return_inverse=True)
    dictionary = narrowest(distinct)
    if _bytes(values) <= _bytes(positions) + dictionary.nbytes + _INDIRECT_BYTES:
        return _direct(values, name)
    position_of = _direct(positions, f"{name}_position")

    @block
    def read(index: int) -> int:
        return dictionary[position_of(index)]

    return named(read, name)


def _width(values: np.ndarray) -> int:
    return max(int(values.max()).bit_length(), 1) if len(values) and values.min() >= 0 else 32


def _bytes(values: np.ndarray) -> int:
    return min(narrowest(values).nbytes, len(values) * _width(values) // 8 + _UNPACK_BYTES)


def _direct(values: np.ndarray, name: str) -> Kernel:
    table = narrowest(values)
    if _bytes(values) == table.nbytes:

        @block
        def read(index: int) -> int:
            return table[index]

        return named(read, name)

    width = _width(values)
    mask = (1 << width) - 1
    bits = np.unpackbits(values.astype("<u4").view(np.uint8).reshape(-1, 4), axis=1, count=width, bitorder="little")
    stream = np.packbits(bits.ravel(), bitorder="little")
    words = np.pad(stream, (0, -len(stream) % 4 + 4)).view("<i4")
    last_word = len(words) - 2

    @block
    def unpack(index: int) -> int:
        """One field of a bit stream; it may straddle two words."""
        position = (index * width) & 0x7FFFFFFF
        at = min(position >> 5, last_word)
        shift = position & 31
        low = (words[at] >> shift) & ~(-2 << (31 - shift))
        return (low | ((words[at + 1] << 1) << (31 - shift))) & mask

    return named(unpack, name)
