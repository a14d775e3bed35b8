"""Identifiers and constants are left out, and measurements never are."""

import numpy as np
import polars as pl
import pytest

from tenfold import InputError
from tenfold.tables.reading import read
from tenfold.workflows.data.inputs import choose_columns
from tenfold.workflows.data.roles import Roles

N = 300
rng = np.random.default_rng(0)
OTHERS = {name: rng.normal(size=N) for name in "uvw"}


def distinct(low, high):
    return low + rng.choice(high - low, N, replace=False)


def kind_of(name, values, copies=1):
    frame = pl.concat([pl.DataFrame({name: values, **OTHERS})] * copies)
    return choose_columns(read(frame), Roles())[0][0].kind


@pytest.mark.parametrize("copies", [1, 3, 10])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("seq", np.arange(N)),
        ("shuffled", rng.permutation(N) + 1000),
        ("gaps", np.sort(distinct(0, 10 * N))),
        ("by class", np.concatenate([np.arange(0, N, 2), np.arange(1, N, 2)])),
        ("CustomerID", distinct(10**4, 10**8)),
        ("account no", distinct(10**4, 10**8)),
        ("order_id", 10**18 + np.arange(N)),
        ("tag", [f"A-{n:x}" for n in distinct(0, 10**6)]),
        ("padded", [f"{n:07}" for n in distinct(0, 10**6)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_identifiers_are_found_also_in_copied_rows(name, values, copies):
    assert kind_of(name, values, copies) == "identifier"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", distinct(100, 1000)),
        ("paid", distinct(20_000, 200_000)),
        ("inhabitants", np.sort(distinct(1000, 10**7))),
        ("seen", 1_700_000_000 + np.arange(N)),
        ("when", 1725 + np.arange(N)),
        ("setting", 10 * np.arange(N)),
        ("heat index", rng.normal(size=N)),
        ("store_id", rng.integers(8, size=N)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_measurements_are_kept_though_they_never_repeat(name, values):
    assert kind_of(name, values) == "number"


def test_the_grid_of_a_two_column_table_is_kept():
    table = read(pl.DataFrame({"trial": range(30), "y": rng.normal(size=30)}))
    assert choose_columns(table, Roles(), reserved=["y"])[0][0].used


def test_amounts_in_the_first_column_of_a_file_without_a_header_are_kept(save):
    amounts = np.exp(rng.normal(13, 1.5, N)).astype(int)
    table = read(save("".join(f"{n},0.5,{n % 3}\n" for n in amounts)))
    assert choose_columns(table, Roles())[0][0].used


def test_constants_go_and_options_overrule():
    frame = pl.DataFrame({"id": [1, 2, 3], "same": "a", "none": None, "tick": ["x", None, None]})
    table = read(frame)
    uses, findings = choose_columns(table, Roles())
    assert [use.used for use in uses] == [False, False, False, True]
    assert [f.code for f in findings] == ["id_column", "constant_column", "constant_column"]
    roles = Roles.of(include="ID", drop="tick").found_in(table)
    uses, findings = choose_columns(table, roles, reserved=["same", "none"])
    assert ([(use.name, use.used) for use in uses], findings) == (
        [("id", True), ("tick", False)],
        [],
    )
    with pytest.raises(InputError, match="both drop= and include="):
        Roles.of(include="id", drop="id").found_in(table)


def test_a_category_that_determines_the_other_columns_is_kept():
    town = rng.integers(30, size=1000)
    frame = pl.DataFrame(
        {"town": [f"t{n}" for n in town], **{k: v[town] for k, v in OTHERS.items()}}
    )
    assert all(use.used for use in choose_columns(read(frame), Roles())[0])


def test_an_index_that_reading_skipped_may_still_be_dropped(save):
    table = read(save("Unnamed: 0,a\n0,5\n1,7\n"))
    roles = Roles.of(drop="Unnamed: 0").found_in(table)
    assert [use.name for use in choose_columns(table, roles)[0]] == ["a"]
