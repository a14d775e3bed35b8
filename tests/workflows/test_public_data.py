"""The workflow on real files, when TENFOLD_DATA says where they are."""

import pytest

import tenfold
from tenfold.tables.reading import read
from tenfold.workflows.data.checks import data_findings
from tenfold.workflows.data.inputs import choose_columns
from tenfold.workflows.data.roles import Roles

TARGETS = {
    "SMSSpamCollection": "column_1",
    "spam.csv": "v1",
    "wdbc.data": "column_2",
    "wdbc_kaggle.csv": "diagnosis",
    "iris.csv": "species",
    "iris_rownames.csv": "Species",
    "titanic_train.csv": "Survived",
    "penguins.csv": "species",
    "adult.data.gz": "column_15",
    "winequality-white.csv": "quality",
    "california_housing.csv": "median_house_value",
    "house_prices_train.csv": "SalePrice",
    "letter-recognition.data": "column_1",
    "ag_news_test.csv.gz": "column_1",
    "Folds5x2_pp.xlsx": "PE",
}


@pytest.mark.parametrize("name", TARGETS)
def test_no_column_is_wrongly_accused(data_dir, name):
    target = TARGETS[name]
    table = read(data_dir / name, target=target)
    used = [use.name for use in choose_columns(table, Roles(), reserved=[target])[0] if use.used]
    findings = data_findings(table, used, target)
    assert "target_leak" not in {finding.code for finding in findings}


@pytest.mark.parametrize(
    ("name", "rows", "accuracy"), [("wdbc.data", 569, 0.95), ("SMSSpamCollection", 5574, 0.975)]
)
def test_defaults_reach_the_known_accuracy(data_dir, name, rows, accuracy):
    study = tenfold.fit(data_dir / name, TARGETS[name])
    assert study.result.rows.read == rows
    assert study.test["accuracy"].value > accuracy


def test_adult_is_tested_on_its_own_test_file(data_dir):
    options = {"models": ["boosting"], "effort": "quick", "test": data_dir / "adult.test.gz"}
    study = tenfold.fit(data_dir / "adult.data.gz", "column_15", **options)
    assert study.result.rows.test == 16_281
    assert study.test["roc_auc"].value > 0.92
