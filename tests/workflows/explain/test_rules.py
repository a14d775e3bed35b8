"""A winning tree's rules, followed by hand, give the model's own answers."""

import numpy as np
import polars as pl
import pytest

import tenfold


def followed(node, row):
    while node.question:
        name, sign, rest = node.question.split(" ", 2)
        options = rest.split(" or ")
        if row[name] is None:
            is_yes = "missing" in options
        elif sign == "≤":
            is_yes = row[name] <= float(options[0])
        else:
            is_yes = row[name] in options
        node = node.yes if is_yes else node.no
    return node.prediction


@pytest.mark.parametrize("is_classes", [False, True])
@pytest.mark.parametrize("n_towns", [4, 30])
def test_the_rules_are_the_saved_trees(is_classes, n_towns):
    rng = np.random.default_rng(0)
    town = rng.integers(0, n_towns, 700)
    x = np.where(rng.random(700) < 0.1, np.nan, rng.normal(size=700).round(2))
    y = 3 * (town % 2) + np.nan_to_num(x, nan=2) + 0.3 * rng.normal(size=700)
    target = np.where(y > 2.5, "yes", "no") if is_classes else y
    frame = pl.DataFrame({"town": [f"t{n}" for n in town], "x": x, "y": target}, nan_to_null=True)
    study = tenfold.fit(frame, "y", models=["tree"], split="random")
    root = study.rules
    answers = [followed(root, row) for row in frame.to_dicts()]

    assert study.formula is None
    assert root.rows == 700
    if is_classes:
        assert answers == study.model.predict(frame).tolist()
    else:
        np.testing.assert_allclose(np.array(answers, float), study.model.predict(frame), rtol=1e-3)
    assert "The model’s rules" in study.report()
    assert f"if {root.question}:" in repr(study.insights)


def test_a_notebook_shows_a_fitted_trees_rules():
    tree = tenfold.DecisionTreeClassifier()
    assert "if age" not in tree._repr_mimebundle_()["text/html"]
    tree.fit(pl.DataFrame({"age": [1.0, 2.0, 8.0, 9.0]}), ["<a>", "<a>", "b", "b"])

    page = tree._repr_mimebundle_()["text/html"]
    assert "if age &lt;= 5" in page
    assert "&lt;a&gt;, 100% (2 rows)" in page
