import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import FastICA

import tenfold
from tests.support import r_values


@pytest.mark.parametrize(("scale", "name"), [("z", "scaled"), ("none", "unscaled")])
def test_iris_has_rs_components(iris, scale, name):
    expected = r_values()["iris_pca"][name]

    found = tenfold.reduce(iris, components=4, scale=scale, drop=["species"])

    signs = np.sign((found.loadings * expected["components"]).sum(axis=1))
    assert_allclose(found.summary()["explained_variance_ratio"], expected["variance_ratio"])
    assert_allclose(np.sqrt(found.explained_variance), expected["sdev"])
    assert_allclose(signs[:, None] * found.loadings, expected["components"], atol=1e-10)
    assert_allclose(signs * found.scores[expected["rows"]], expected["scores"], atol=1e-10)


@pytest.mark.parametrize(
    ("request_", "count"),
    [(0.95, 2), ("0.5", 1), ("99%", 3), (1, 1), ("1", 1), (1.0, 4), ("1.0", 4), (3.0, 3)],
)
def test_components_is_a_count_or_a_share(iris, request_, count):
    assert tenfold.reduce(iris[:, :4], components=request_).n_components == count


@pytest.mark.parametrize("method", ["pca", "ica"])
def test_the_reconstruction_error_is_that_of_rebuilding_the_table(iris, method):
    values = iris[:, :4].to_numpy()
    scaled = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)

    found = tenfold.reduce(iris[:, :4], components=2, method=method)

    lost = (scaled - found.scores @ found.loadings) ** 2
    assert found.reconstruction_error == pytest.approx(np.sqrt(lost.mean()))
    assert_allclose(found.feature_errors, lost.sum(axis=0) / (scaled**2).sum(axis=0))
    assert found.explained_variance_ratio.sum() == pytest.approx(1 - lost.sum() / (scaled**2).sum())


def test_ica_recovers_mixed_signals_and_its_model_repeats_them(tmp_path):
    rng = np.random.default_rng(0)
    signals = np.column_stack([rng.laplace(size=2000), rng.random(2000)])
    frame = pl.DataFrame(signals @ rng.normal(size=(2, 3)) + 1e6)

    found = tenfold.reduce(frame, components=2, method="ica")

    assert np.abs(np.corrcoef(found.scores.T, signals.T)[:2, 2:]).max(axis=0).min() > 0.99
    assert_allclose(tenfold.load(found.save(tmp_path / "out")).predict(frame), found.scores)


def test_ica_finds_scikit_learns_components():
    rng = np.random.default_rng(0)
    mixed = rng.laplace(size=(3000, 4)) @ rng.normal(size=(4, 4))

    ours = tenfold.reduce(pl.DataFrame(mixed), components=4, method="ica").scores

    theirs = FastICA(random_state=0).fit_transform(mixed)
    assert np.abs(np.corrcoef(ours.T, theirs.T)[:4, 4:]).max(axis=0).min() > 0.9999


def test_text_is_not_blown_up_into_hundreds_of_components_unless_asked():
    rng = np.random.default_rng(0)
    words = [f"w{a}{b}" for a in "abcdefghijklmno" for b in "abcdefghij"]
    frame = pl.DataFrame({"text": [" ".join(rng.choice(words, 9)) for _ in range(400)]})

    found = tenfold.reduce(frame)

    assert found.n_components == 30
    assert "components=0.95" in found.findings[-1].message
    assert tenfold.reduce(frame, components=0.95).n_components > 100


def test_a_target_scores_the_components_without_entering_them(iris, tmp_path):
    gappy = iris.with_columns(iris["species"].clone().scatter([0, 70], None))

    found = tenfold.reduce(gappy, target="species")

    assert_allclose(found.scores, tenfold.reduce(iris[:, :4]).scores)
    curve = found.score_curve
    assert (curve.metric, curve.counts, curve.rows) == ("accuracy", [1, 2, 3, 4], 148)
    assert curve.scores[-1] > 0.9 > 0.4 > curve.baseline
    folder = found.save(tmp_path / "out")
    written = pl.read_csv(folder / "components.csv")
    assert written.columns == ["species", "component_1", "component_2"]
    assert_allclose(written[:, 1:].to_numpy(), tenfold.load(folder).predict(iris))
    assert json.loads((folder / "summary.json").read_text("utf-8"))["n_components"] == 2


@pytest.mark.parametrize("as_number", [False, True], ids=["classes", "number"])
def test_noise_predicts_no_better_than_guessing(as_number):
    rng = np.random.default_rng(0)
    y = rng.normal(size=80) if as_number else rng.choice(["a", "b"], 80)

    found = tenfold.reduce(pl.DataFrame(rng.normal(size=(80, 150))).with_columns(y=y), target="y")

    assert "no better than guessing" in found.verdict[-1]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"components": 4}, "Give 3 or fewer"),
        ({"components": 3, "method": "ica"}, "Give 2 or fewer"),
        ({"components": 0}, "a count such as 2"),
        ({"components": "1.5"}, "a count such as 2"),
        ({"components": "many"}, "a count such as 2"),
        ({"method": "umap"}, "pca or ica"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(iris, options, remedy):
    frame = iris[:, :2].with_columns(twice=2 * iris["Sepal.Width"])

    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.reduce(frame, **options)
