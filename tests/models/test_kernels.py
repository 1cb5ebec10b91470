import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wattsplit.controller.inference.columns import column
from wattsplit.controller.inference.doubles import add_double, divide_double, split_doubles

SIZES = st.floats(1e-12, 1e12) | st.builds(lambda a, b: a / b, st.integers(0, 30), st.integers(1, 30))
DOUBLES = st.builds(lambda size, sign: size * sign, SIZES, st.sampled_from([1, -1]))


def split(value):
    return np.concatenate(split_doubles(np.array([value])))


@settings(max_examples=300)
@given(DOUBLES, DOUBLES)
@example(1.0, 2.0**-53)
@example(1.0 + 2.0**-52, 2.0**-53)
@example(1.0, 2.0**-53 + 2.0**-100)
@example(1.0, -(2.0**-54) - 2.0**-100)
@example(2.0 - 2.0**-52, 2.0**-53)
@example(1.0 + 2.0**-52, -1.0)
@example(0.1, -0.1)
def test_addition_has_the_bits_of_float64(a, b):
    number = split(a)
    add_double(number, *split(b))
    assert number.tolist() == split(a + b).tolist()


@settings(max_examples=150)
@given(DOUBLES, st.integers(1, 1000) | st.integers(1, 2**23))
def test_division_has_the_bits_of_float64(a, divisor):
    number = split(a)
    divide_double(number, divisor)
    assert number.tolist() == split(a / divisor).tolist()


@settings(max_examples=60)
@given(st.integers(1, 32), st.sampled_from([3, 40, 400]))
def test_a_column_gives_back_its_values(bits, distinct):
    random = np.random.default_rng(bits)
    values = random.choice(random.integers(0, 2**bits, distinct), 200).astype(np.uint32).view(np.int32)
    read = column(values, "read")
    positions = [*range(33), 199]
    assert [read(index) for index in positions] == values[positions].tolist()
