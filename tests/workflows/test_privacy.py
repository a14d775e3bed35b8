"""No saved byte spells what only one person holds, nor a cell that was not asked for."""

import zipfile

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.results.finding import Finding
from tenfold.runtime.wording import listed

SURNAME, COMMON = "kowalczyk", "nakamura"
WORDS = ["pain", "mild", "severe", "cough", "fever", "rest", "better", "worse", "chest", "back"]


def saved(outcome, folder, skip=()):
    """Return the text of every file and of every member of the model's zip, in lower case."""
    parts = []
    for path in outcome.save(folder).iterdir():
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts += map(archive.read, archive.namelist())
        elif path.name not in skip:
            parts.append(path.read_bytes())
    return b"\n".join(parts).decode(errors="replace").lower()


def patients(n_patients=80):
    """One row for each patient. The first alone has SURNAME, and the next two have COMMON."""
    rng = np.random.default_rng(0)

    def planted(values):
        return [SURNAME, COMMON, COMMON, *values[3:]]

    names = planted([""] * n_patients)
    notes = [" ".join([*rng.choice(WORDS, 6), name]) for name in names]
    tags = [";".join([*rng.choice(WORDS[:4], 2, replace=False), name]) for name in names]
    grades = pl.Enum(["low", SURNAME, COMMON, "high"])
    x = rng.normal(size=n_patients)
    return pl.DataFrame(
        {
            "notes": notes,
            "tags": tags,
            "ward": planted(rng.choice(["north", "south"], n_patients)),
            "doctor": planted([f"doctor {k % 35}" for k in range(n_patients)]),
            "grade": pl.Series(planted(rng.choice(["low", "high"], n_patients)), dtype=grades),
            "x": x,
            # The planted rows stand out, so that every explanation would name them.
            "y": x + 8 * (np.arange(n_patients) < 3) + rng.normal(size=n_patients),
        }
    )


KINDS = {"notes": "text", "tags": "tags", "doctor": "category"}


def visits():
    people = np.repeat(np.arange(80), 9)
    noise = np.random.default_rng(1).normal(size=len(people))
    return patients()[people].with_columns(pl.col("x") + noise, patient=people)


def with_copies():
    return pl.concat([patients(), *[patients()[0]] * 8])


@pytest.mark.parametrize("family", ["linear", "bayes", "tree", "boosting"])
@pytest.mark.parametrize(("table", "group"), [(visits, "patient"), (with_copies, None)])
def test_fit_saves_only_what_two_people_hold(table, group, family, tmp_path):
    frame = table().with_columns(pl.col("y") > 1) if family == "bayes" else table()
    options = {"group": group, "by": "ward", "effort": "quick", "folds": 3, "split": "random"}
    study = tenfold.fit(frame, "y", models=family, kind=KINDS, **options)
    assert SURNAME not in saved(study, tmp_path / "fit")
    assert all(COMMON in column.levels for column in study.model.columns if column.levels)
    assert COMMON in study.summary()["by"]["ward"]


@pytest.mark.parametrize("n_patients", [1, 2])
def test_a_word_is_learned_from_two_people(n_patients, tmp_path):
    frame = visits().filter(pl.col("patient") > 2 - n_patients).select("notes", "patient", "y")
    study = tenfold.fit(frame, "y", models="linear", effort="quick", group="patient", folds=2)
    assert (COMMON in saved(study, tmp_path / "fit")) == (n_patients == 2)


def test_a_copy_counts_once_among_rows_that_repeat_by_chance(tmp_path):
    rng = np.random.default_rng(0)
    notes = [" ".join(rng.choice(WORDS, 6)) for _ in range(30)] + [f"see {SURNAME} for pain"] * 3
    frame = pl.DataFrame(rng.integers(0, 2, (300, 3)), schema=["a", "b", "y"])
    frame = pl.concat([frame[:297], *[frame[297]] * 3])
    frame = frame.with_columns(notes=pl.Series([None] * 267 + notes))
    study = tenfold.fit(frame, "y", models="linear", effort="quick", kind={"notes": "text"})
    assert SURNAME not in saved(study, tmp_path / "fit")


@pytest.mark.parametrize("command", [tenfold.cluster, tenfold.reduce])
def test_models_without_a_target_count_copies_once(command, tmp_path):
    outcome = command(with_copies(), kind=KINDS)
    others = ["report.html", "summary.json", "clusters.csv"] if command is tenfold.cluster else []
    text = saved(outcome, tmp_path / "out", skip=others)
    assert SURNAME not in text
    assert COMMON in text


def test_levels_that_the_user_names_are_kept():
    order = ["low", "unheld", SURNAME, COMMON, "high"]
    frame = visits().select("grade", "x", "y", patient=pl.format("p{}", "patient"))
    options = {"group": "patient", "include": "patient", "order": {"grade": order}}
    study = tenfold.fit(frame, "y", models="linear", effort="quick", folds=2, **options)
    levels = {column.name: column.levels for column in study.model.columns}
    assert levels["grade"] == tuple(order)
    assert len(levels["patient"]) == 80


@pytest.fixture
def ledger(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["Prepared for Ann Title", "", "ref,fee,notes,y"]
    for row in range(120):
        fee = "ask Jane O'Roe" if row == 6 else rng.integers(10, 900)
        notes = " ".join([*rng.choice(WORDS, 5), f"call 55501{row:05}"])
        lines.append(f"ref-{row:04},{fee},{notes},{rng.normal():.3f}")
    path = tmp_path / "ledger.csv"
    path.write_text("\n".join([*lines, "", "Source: Bob Footnote", ""]))
    return path


def test_cells_are_written_only_for_copied_columns(ledger, tmp_path):
    quick = {"models": "linear", "effort": "quick"}
    study = tenfold.fit(ledger, "y", **quick)
    outcomes = {
        "fit": study,
        "tested": tenfold.fit(ledger, "y", test=other_rows(ledger), **quick),
        "evaluate": tenfold.evaluate(study, ledger),
    }
    for name, outcome in outcomes.items():
        text = saved(outcome, tmp_path / name)
        assert [cell for cell in ("55501", "jane", "ann title", "footnote") if cell in text] == []
        assert "ref-0" not in text
        assert "[not shown] (first on row 7)" in text
        assert any("ask Jane O'Roe" in finding.message for finding in outcome.findings)
    assert "ref-0" in tenfold.evaluate(study, ledger, copy="ref").report()


def other_rows(ledger):
    path = ledger.with_name("later.csv")
    path.write_text(ledger.read_text().replace("call", "ring"))
    return path


@pytest.mark.parametrize(
    "cell", ["it's", 'a "b"', "'\"\\", "x='y'", "--kind 'z'", "a\nb", "é" * 99]
)
def test_any_quoted_cell_is_hidden_and_options_are_not(cell):
    advice = "The file's 'fee' needs kind={'fee': 'number'} or --kind 'a b=number'."
    finding = Finding("code", f"Found {listed([cell] * 7)} (row 3). {advice}", ("fee",))
    assert finding.hiding_cells([]).saved_message == f"Found [not shown] (row 3). {advice}"
