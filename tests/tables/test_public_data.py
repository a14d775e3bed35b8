"""Real files read to the shapes that their publishers give."""

import pytest

from tenfold.tables.conform import conform
from tenfold.tables.reading import read
from tenfold.workflows.data.inputs import choose_columns
from tenfold.workflows.data.roles import Roles

SETS = [
    ("SMSSpamCollection", (5574, 2), [], ["column_2"]),
    ("spam.csv", (5572, 5), ["column_3", "column_4", "column_5"], ["v2"]),
    ("wdbc.data", (569, 32), ["column_1"], []),
    ("wdbc_kaggle.csv", (569, 32), ["id"], []),
    ("iris.csv", (150, 5), [], []),
    ("iris_rownames.csv", (150, 6), ["rownames"], []),
    ("titanic_train.csv", (891, 12), ["PassengerId"], ["Name"]),
    ("penguins.csv", (344, 8), [], []),
    ("adult.data.gz", (32561, 15), [], []),
    ("adult.test.gz", (16281, 15), [], []),
    ("winequality-white.csv", (4898, 12), [], []),
    ("california_housing.csv", (20640, 10), [], []),
    ("house_prices_train.csv", (1460, 81), ["Id"], []),
    ("letter-recognition.data", (20000, 17), [], []),
    ("ag_news_test.csv.gz", (7600, 3), [], ["column_2", "column_3"]),
    ("Folds5x2_pp.xlsx", (9568, 5), [], []),
]


@pytest.mark.parametrize(("name", "shape", "left_out", "text"), SETS, ids=[s[0] for s in SETS])
def test_shape_and_use_of_columns(data_dir, name, shape, left_out, text):
    table = read(data_dir / name)
    uses, _ = choose_columns(table, Roles())
    assert table.frame.shape == shape
    assert [use.name for use in uses if not use.used] == left_out
    assert [use.name for use in uses if use.used and use.kind == "text"] == text


def test_every_message_keeps_its_quote_marks(data_dir):
    path = data_dir / "SMSSpamCollection"
    lines = path.read_text(encoding="utf-8").split("\n")[:-1]
    expected = [tuple(cell.strip() for cell in line.split("\t")) for line in lines]
    assert read(path).frame.rows() == expected


def test_the_census_test_file_suits_a_model_of_its_training_file(data_dir):
    *columns, target = read(data_dir / "adult.data.gz", target="column_15").columns.values()
    table = conform(data_dir / "adult.test.gz", columns, target=target)
    assert (table.frame["column_15"] == ">50K").sum() == 3846
    assert {f.code for f in table.findings} == {"skipped_rows", "no_header", "labels_respelled"}
