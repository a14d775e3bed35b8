import numpy as np
import pytest

from tenfold.charts.effects import _ratio_axis


@pytest.mark.parametrize(
    ("ratios", "labels"),
    [
        ([0.3, 2.2], "0.3 0.4 0.7 1 1.5 2"),
        ([0.13, 7], "0.125 0.25 0.5 1 2 4 8"),
        ([0.981, 1.02], "0.98 0.99 1 1.01 1.02"),
    ],
)
def test_ratios_get_round_ticks_that_stand_where_they_say(ratios, labels):
    ticks = _ratio_axis("Odds ratio", np.array(ratios)).ticks
    assert list(ticks.values()) == labels.split()
    assert list(ticks) == pytest.approx([float(label) for label in labels.split()])
