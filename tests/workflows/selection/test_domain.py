"""A target has limits only where its values plainly show them."""

import numpy as np
import pytest

from tenfold.workflows.selection.domain import Domain

EVEN = np.linspace(20.5, 60.5, 200)


@pytest.mark.parametrize(
    ("y", "name", "never_negative", "ceiling"),
    [
        (EVEN, "temperature", False, None),
        (EVEN.round(), "visits", True, None),
        (EVEN.round() - 30, "goal difference", False, None),
        (EVEN / 100, "share", True, 1),
        (EVEN / 50, "ratio", False, None),
        (EVEN, "fat_pct", True, 100),
        (EVEN * 2, "percent of plan", False, None),
        (np.r_[EVEN, 125], "price", True, None),
        (np.r_[EVEN, 120], "price", False, None),
        (np.r_[EVEN, [0] * 6], "rain", True, None),
        (np.r_[EVEN, [0] * 5], "rain", False, None),
        (np.r_[EVEN[::10], [0] * 4], "rain", True, None),
        (np.r_[EVEN[::10], [0] * 3], "rain", False, None),
        (np.r_[EVEN, [97] * 6], "score", True, 100),
        (np.r_[EVEN, [96] * 6], "score", False, None),
    ],
)
def test_limits_on_each_side_of_each_sign(y, name, never_negative, ceiling):
    domain = Domain.of(y, name)
    assert (domain.never_negative, domain.ceiling) == (never_negative, ceiling)
