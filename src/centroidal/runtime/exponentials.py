"""The exponential and the logarithm of float64 lanes, to a few units in the last place."""

import math
from typing import Any

import numpy as np

from centroidal.runtime.jit import inline
from centroidal.runtime.simd import add_product, convert, maximum, reinterpret, rint, splat, where

_LOG_2, _LOG_2_HIGH, _LOG_2_LOW = math.log(2), 0.6931471803691238, 1.9082149292705877e-10
_LEAST = -708.0  # The exponential of less is not a normal number.
_BIAS, _FIRST_EXPONENT_BIT = 1023, 2**52
_EXP_SERIES = tuple(1 / math.factorial(term) for term in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / (2 * term + 1) for term in range(10, -1, -1))


@inline
def _series(x: Any, coefficients: Any) -> Any:
    value = splat(coefficients[0], x)
    for at in range(1, len(coefficients)):
        value = add_product(splat(coefficients[at], x), value, x)
    return value


@inline
def _power_of_two(whole: Any) -> Any:
    """The sum leaves the biased exponent in the lowest bits, and the product moves it up."""
    bits = reinterpret(whole + float(_FIRST_EXPONENT_BIT + _BIAS), np.int64)
    return reinterpret(bits * _FIRST_EXPONENT_BIT, np.float64)


@inline
def exp(x: Any) -> Any:
    """For lanes of zero or less. What is below the normal range gives zero."""
    bounded = maximum(x, _LEAST)
    doublings = rint(bounded * (1 / _LOG_2))
    rest = add_product(add_product(bounded, doublings, -_LOG_2_HIGH), doublings, -_LOG_2_LOW)
    return where(x > _LEAST, _series(rest, _EXP_SERIES) * _power_of_two(doublings), 0.0)


@inline
def log(x: Any) -> Any:
    """For finite lanes of one or more."""
    # Read as an integer, a float is close to its own binary logarithm.
    doublings = rint(convert(reinterpret(x, np.int64), np.float64) / _FIRST_EXPONENT_BIT - _BIAS)
    rest = x * _power_of_two(doublings * -1.0)
    ratio = (rest - 1.0) / (rest + 1.0)
    return add_product(ratio * _series(ratio * ratio, _ATANH_SERIES), doublings, _LOG_2)
