"""Each way in which new rows may differ is found on tables of any names, size and order."""

import numpy as np
import polars as pl
import pytest

from tenfold.results.progress import FindingLog, Progress
from tenfold.tables.options import ReadOptions
from tenfold.workflows.data.leaks import without_recodes
from tenfold.workflows.data.preparing import prepare
from tenfold.workflows.data.probe import falls
from tenfold.workflows.data.roles import Roles, read_with_roles
from tenfold.workflows.data.structure import notice_structure
from tenfold.workflows.data.time_order import ROW_ORDER


def structure(columns, *, shuffles=False, drop=()):
    frame = pl.DataFrame(columns)
    frame = frame.sample(fraction=1, shuffle=True, seed=0) if shuffles else frame
    table, roles = read_with_roles(frame, Roles.of("y", drop=drop), ReadOptions())
    log = FindingLog(Progress())
    return notice_structure(without_recodes(prepare(table, roles, 0, log), log), False)


def panel(n_entities, n_each, spread=2.0):
    rng = np.random.default_rng(n_entities)
    who = np.repeat(np.arange(n_entities), n_each)
    x = rng.normal(size=len(who))
    y = spread * rng.normal(size=n_entities)[who] + x + rng.normal(size=len(who))
    return who, {"x": x, "y": y}


@pytest.mark.parametrize("shuffles", [False, True])
@pytest.mark.parametrize("shape", [(9, 30), (60, 5), (400, 3), (3000, 8)])
@pytest.mark.parametrize("spell", [lambda n: f"u{n}", lambda n: n + 1, lambda n: 4000 + 37 * n])
def test_an_entity_is_found_and_learned_by_name(shape, spell, shuffles):
    who, columns = panel(*shape)
    found = structure({"unit": [spell(n) for n in who.tolist()], **columns}, shuffles=shuffles)

    assert (found.entities, found.dataset.entity, found.dataset.group) == ("unit", "unit", ())
    assert found.dataset.time is found.later is None


@pytest.mark.parametrize(("name", "fewest"), [("unit", 8), ("site_id", 5)])
def test_a_few_values_are_an_ordinary_category(name, fewest):
    for n_values, expected in ((fewest - 1, None), (fewest, name)):
        who, columns = panel(n_values, 40, spread=5)
        assert structure({name: [f"u{n}" for n in who], **columns}).entities == expected


def test_a_file_in_the_order_of_its_entities_is_no_series_where_some_names_are_missing():
    who, columns = panel(50, 15, spread=3)
    is_missing = np.random.default_rng(0).random(len(who)) < 0.2
    names = [None if missing else f"u{n}" for n, missing in zip(who, is_missing, strict=True)]
    found = structure({"unit": names, **columns})
    assert (found.entities, found.dataset.time) == ("unit", None)


@pytest.mark.parametrize(("spread", "cut"), [(0.8, 0), (1.6, 3.6)])
def test_entities_are_found_for_even_and_for_rare_classes(spread, cut):
    who, columns = panel(60, 60, spread)
    columns["y"] = columns["y"] > cut
    names = np.char.add("u", who.astype(str))
    assert structure({"unit": names, **columns}).entities == "unit"
    assert (
        structure({"unit": np.resize(names[::60], len(who)), **columns}, shuffles=True).entities
        is None
    )


def test_entities_that_differ_only_in_their_slopes_are_found():
    who, columns = panel(20, 60, spread=0)
    columns["y"] += np.linspace(-3, 3, 20)[who * 7 % 20] * columns["x"]
    assert structure({"unit": [f"u{n}" for n in who], **columns}).entities == "unit"


@pytest.mark.parametrize(("change", "later"), [(1, "year"), (0, None)])
def test_a_change_over_a_few_waves_gets_a_second_score(change, later):
    wave, columns = panel(5, 300, spread=0)
    columns["y"] += change * wave * columns["x"]
    found = structure({"year": 2019 + wave, **columns})
    assert (found.later, found.dataset.time) == (later, None)


def test_of_two_columns_that_part_the_rows_alike_the_name_is_the_entity():
    who, columns = panel(40, 10)
    age = np.random.default_rng(0).uniform(25, 65, 40).round(2)[who]
    assert (
        structure({"age": age, "teacher": [f"t{n}" for n in who], **columns}).entities == "teacher"
    )


def test_a_measurement_stands_in_for_an_entity_that_has_no_column():
    who, columns = panel(40, 10)
    size = np.random.default_rng(0).uniform(25, 65, 40).round(2)[who]
    found = structure({"size": size, **columns})
    assert (found.entities, found.dataset.entity) == ("size", None)


@pytest.mark.parametrize("name", ["hour", "month"])
def test_a_cycle_can_have_no_new_value(name):
    rng = np.random.default_rng(0)
    step = rng.integers(12, size=1500)
    y = 5 * np.sin(step) + rng.normal(size=1500)
    months = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
    cells = step if name == "hour" else [months[n] for n in step]
    found = structure({name: cells, "x": rng.normal(size=1500), "y": y})
    assert found.entities is found.later is None


@pytest.mark.parametrize("drop", [(), "log"])
def test_a_restated_target_is_no_entity(drop):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = np.exp(x + rng.normal(size=600)).round(1) + 0.1
    assert structure({"x": x, "log": np.log(y), "y": y}, drop=drop).entities is None


def wandering(n_rows=500):
    steps = np.random.default_rng(0).normal(size=(3, n_rows))
    return dict(zip("aby", steps.cumsum(axis=1), strict=True))


def test_the_order_of_the_rows_stands_for_a_time_that_has_no_column():
    assert structure(wandering()).dataset.time == ROW_ORDER
    assert structure(wandering(), shuffles=True).dataset.time is None


@pytest.mark.parametrize("name", ["t", "Week", "period"])
def test_a_count_of_steps_is_a_time_in_any_order(name):
    assert structure({name: np.arange(500), **wandering()}, shuffles=True).dataset.time == name


@pytest.mark.parametrize("counter", [np.arange(500), (1995 + np.arange(500) / 12).round(2)])
def test_a_counter_of_any_name_keeps_the_order_of_a_shuffled_series(counter):
    assert structure({"cycle": counter, **wandering()}, shuffles=True).dataset.time == "cycle"


def test_an_evenly_spaced_input_with_a_smooth_effect_is_no_time():
    dose = np.linspace(0, 6, 500)
    y = 3 * np.sin(dose) + np.random.default_rng(0).normal(size=500)
    assert structure({"dose": dose, "y": y}, shuffles=True).dataset.time is None


def test_copies_side_by_side_are_no_series():
    X = np.random.default_rng(0).normal(size=(3, 150)).repeat(4, axis=1)
    assert structure(dict(zip("aby", X, strict=True))).dataset.time is None


@pytest.mark.parametrize("key", ["y", "x", "class"])
def test_a_sorted_file_is_no_series(key):
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    y = 3 * x + rng.normal(size=600)
    frame = pl.DataFrame({"x": x, "z": rng.normal(size=600), "y": y})
    if key == "class":
        frame = frame.sort("y").with_columns(y=pl.format("c{}", pl.int_range(600) // 50))
    assert structure(frame.sort(key) if key in frame else frame).dataset.time is None


@pytest.mark.parametrize(
    ("usual", "rise", "n_rows", "matters"),
    [
        (0.5, 1.2, 2000, True),
        (0.5, 1.1, 2000, False),
        (0.5, 1.2, 20, False),
        (1e-4, 3, 2000, False),
    ],
)
def test_a_fall_must_be_large_clear_and_of_some_size(usual, rise, n_rows, matters):
    first, second = usual * np.random.default_rng(0).normal(size=(2, n_rows)) ** 2
    assert falls(first, rise**2 * second) == matters
