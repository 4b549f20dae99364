"""The least and the most rows that a cluster may have."""

import numbers
from typing import NamedTuple


class SizeLimits(NamedTuple):
    least: int
    most: int

    def scaled(self, n_rows: int, of: int) -> "SizeLimits":
        """For a sample. They are rounded outwards, so they can still be met."""
        return SizeLimits(self.least * n_rows // of, -(-self.most * n_rows // of))


def check_sizes(least: object, most: object, names: tuple[str, str]) -> None:
    """What is wrong whatever the rows. None is no limit."""
    for value, name, lowest in zip((least, most), names, (0, 1), strict=True):
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        if value is not None and not (is_whole and value >= lowest):  # type: ignore[operator]
            raise ValueError(f"{name} must be a number of rows, {lowest} or more; got {value!r}.")
    if least is not None and most is not None and least > most:  # type: ignore[operator]
        raise ValueError(f"{names[0]} is {least}, which is more than {names[1]}, {most}.")


def size_limits(
    least: int | None,
    most: int | None,
    n_rows: int,
    k: int,
    names: tuple[str, str] = ("size_min", "size_max"),
) -> SizeLimits:
    """The limits, if k clusters of these rows can meet them."""
    check_sizes(least, most, names)
    limits = SizeLimits(int(least or 0), min(int(most or n_rows), n_rows))
    if k * limits.least > n_rows:
        raise ValueError(
            f"{k:,} clusters of at least {least:,} need {k * limits.least:,} rows, and there are "
            f"{n_rows:,}. Lower {names[0]} to {n_rows // k}, or use fewer clusters."
        )
    if k * limits.most < n_rows:
        raise ValueError(
            f"{k:,} clusters of at most {most:,} hold {k * limits.most:,} rows, and there are "
            f"{n_rows:,}. Raise {names[1]} to {-(-n_rows // k)}, or use more clusters."
        )
    return limits
