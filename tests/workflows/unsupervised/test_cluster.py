import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_samples, silhouette_score

import tenfold
from tenfold.workflows.unsupervised.choosing import silhouettes

WORDS = np.array([f"w{first}{second}" for first in "abcdefghi" for second in "abcdefghij"])
WITHOUT_CLUSTERS = {
    "gaussian": lambda rng: rng.normal(size=(500, 2)),
    "correlated": lambda rng: rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6)),
    "uniform": lambda rng: rng.random((500, 2)),
    "uniform, correlated": lambda rng: rng.random((500, 3)) @ rng.normal(size=(3, 3)),
    "skewed": lambda rng: np.exp(rng.normal(size=(500, 3)) + rng.normal(size=(500, 1))),
    "mixed": lambda rng: {"x": rng.normal(size=500), "level": rng.choice(list("abc"), 500)},
    "words": lambda rng: {"text": [" ".join(rng.choice(WORDS, 9)) for _ in range(200)]},
}


@pytest.mark.parametrize("name", WITHOUT_CLUSTERS)
def test_data_without_clusters_is_called_that(name):
    found = tenfold.cluster(pl.DataFrame(WITHOUT_CLUSTERS[name](np.random.default_rng(0))))

    assert found.structure == "none"
    assert "no real clusters" in found.verdict[0]


@pytest.mark.parametrize(
    "centres",
    [[[0], [7]], [[0, 0], [6, 6], [12, 12]], [[0, 0], [0, 8], [8, 0], [8, 8]], 9 * np.eye(6)],
    ids=["one column", "in a line", "a square", "six"],
)
def test_clear_blobs_are_counted_and_recovered(centres):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, len(centres), 500)
    points = np.array(centres)[truth]

    found = tenfold.cluster(pl.DataFrame(points + rng.normal(size=points.shape)))

    assert (found.k, found.structure) == (len(centres), "clear")
    assert adjusted_rand_score(truth, found.labels) > 0.98


def test_silhouettes_are_scikit_learns():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(60, 3)), np.append(rng.choice([0, 2, 5], 59), 9)

    assert_allclose(silhouettes(cdist(X, X), labels), silhouette_samples(X, labels))


def test_clusters_are_described_in_the_original_units(iris):
    found = tenfold.cluster(iris, k=3, by=["species"], scale="minmax")

    values = iris.drop("species").to_numpy()
    scaled = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    assert found.silhouette == pytest.approx(silhouette_score(scaled, found.labels))
    assert [c.size for c in found.clusters] == sorted(np.bincount(found.labels)[1:], reverse=True)
    setosa = found.clusters[found.labels[0] - 1]
    traits = {trait.column: trait for trait in setosa.traits}
    assert (traits["Petal.Length"].here, traits["Petal.Length"].overall) == pytest.approx(
        (1.462, 3.758)
    )
    assert (traits["species"].level, traits["species"].here, traits["species"].used) == (
        "setosa",
        1,
        False,
    )
    assert "low Petal.Length" in setosa.description
    nearest = cdist(scaled, scaled[:50].mean(axis=0, keepdims=True)).argmin()
    assert next(iter(setosa.typical)) == nearest + 1


def test_by_summarises_columns_that_had_no_part_in_the_clusters():
    rng = np.random.default_rng(0)
    far = np.arange(200) >= 120
    inputs = pl.DataFrame({"x": 9 * far + rng.normal(size=200)})
    outcomes = {
        "left": np.where(rng.random(200) < 0.2 + 0.6 * far, "yes", "no"),
        "spent": np.where(np.arange(200) % 9, 1000 * rng.random(200), np.nan),
        "joined": np.where(far, "2024-03-05", "2021-07-09"),
    }

    found = tenfold.cluster(inputs.with_columns(**outcomes), k=2, by=list(outcomes))

    assert_array_equal(found.labels, tenfold.cluster(inputs, k=2).labels)
    left, spent, joined = found.by
    assert left.clusters[1]["yes"] == np.mean(outcomes["left"][far] == "yes")
    assert spent.clusters[0]["median"] == np.nanmedian(outcomes["spent"][~far])
    assert [summary["mean"] for summary in joined.clusters] == ["2021-07-09", "2024-03-05"]
    assert spent.explained < 0.03 < left.explained
    assert "2024-03-05" in found.report()


def test_topics_are_found_and_named_by_their_words(tmp_path):
    rng = np.random.default_rng(0)
    topic = np.arange(240) % 3
    texts = [f"the {' '.join(rng.choice(WORDS[30 * t : 30 * t + 30], 8))}" for t in topic]
    frame = pl.DataFrame({"text": [*texts, "nothing known here"]})

    found = tenfold.cluster(frame)

    assert adjusted_rand_score(topic, found.labels[:-1]) == 1
    assert found.structure != "none"
    assert set(found.clusters[found.labels[0] - 1].words) <= set(WORDS[:30])
    assert all(241 not in cluster.typical for cluster in found.clusters)
    assert_array_equal(tenfold.load(found.save(tmp_path / "out")).predict(frame), found.labels)


def test_the_saved_rows_are_the_inputs_and_the_model_gives_their_clusters(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"{i:03},{i % 2 * 9 + rng.random():.2f},{'ab'[i % 2]},2024-0{1 + i % 2}-1{i % 7},old"
        for i in range(39)
    ]
    data = tmp_path / "rows.csv"
    data.write_text("\n".join(["id,x,level,day,cluster", *lines, "039,,b,,old"]))

    folder = tenfold.cluster(data, k=2).save(tmp_path / "out")

    header, *written = (folder / "clusters.csv").read_text().splitlines()
    assert header == "id,x,level,day,cluster_input,cluster,distance"
    cells, labels, _ = zip(*(line.rsplit(",", 2) for line in written), strict=True)
    assert list(cells[:-1]) == lines
    assert tenfold.load(folder).predict(data).tolist() == list(map(int, labels))
    assert json.loads((folder / "summary.json").read_text("utf-8"))["k"] == 2


@pytest.mark.parametrize("values", [[0, 1], [1, 2], ["f", "m"]], ids=str)
def test_a_flag_that_goes_with_nothing_splits_no_cluster(values):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 200)
    amounts = np.array([[0, 0, 0], [9, 0, 9], [18, 9, 0]])[truth] + rng.normal(size=(200, 3))
    frame = pl.DataFrame(amounts).with_columns(gender=rng.choice(values, 200))

    found = tenfold.cluster(frame)

    assert adjusted_rand_score(truth, found.labels) == 1
    assert not any("gender" in cluster.description for cluster in found.clusters)
    assert_array_equal(found.model.predict(frame), found.labels)


def test_flags_that_go_together_outweigh_an_amount_and_name_the_clusters():
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.5
    symptoms = {name: 1 * (truth ^ (rng.random(200) < 0.08)) for name in "abcdefgh"}

    found = tenfold.cluster(pl.DataFrame(symptoms).with_columns(age=rng.normal(size=200)), k=2)

    assert adjusted_rand_score(truth, found.labels) > 0.9
    assert all(" = " in cluster.description for cluster in found.clusters)


def test_a_long_tail_takes_no_cluster_from_the_small_amounts():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    frame = pl.DataFrame(10.0 ** truth[:, None] * rng.lognormal(0, 0.4, (300, 2)))

    found = tenfold.cluster(frame, k=3)

    assert adjusted_rand_score(truth, found.labels) > 0.95
    assert adjusted_rand_score(truth, tenfold.cluster(frame, k=3, scale="z").labels) < 0.7
    trait = found.clusters[2].traits[0]
    assert trait.here == frame[trait.column].filter(found.labels == 3).median()


@pytest.mark.parametrize(("shape", "is_drawn_in"), [(8, False), (1, True)])
def test_only_a_clearly_skewed_column_is_drawn_in(shape, is_drawn_in):
    frame = pl.DataFrame({"x": np.random.default_rng(0).gamma(shape, size=150)})

    assert ("Long tails" in tenfold.cluster(frame, k=2).method) == is_drawn_in


@pytest.mark.parametrize(("n_far", "is_cluster"), [(1, False), (12, True)])
def test_a_stray_is_listed_but_a_far_group_is_a_cluster(n_far, is_cluster):
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    points = 170 + 6 * truth[:, None] + rng.normal(size=(200, 2))
    points[:n_far, 0] += 9000
    frame = pl.DataFrame(points, schema=["height", "span"]).with_columns(
        patient_id=pl.Series([f"ZQ{i}" for i in range(200)])
    )

    found = tenfold.cluster(frame, k=2 + is_cluster)

    assert adjusted_rand_score(truth[n_far:], found.labels[n_far:]) > 0.95
    assert (found.labels[0] not in found.labels[n_far:]) == is_cluster
    if not is_cluster:
        assert (found.oddest[0].name, list(found.oddest[0].cells)) == ("1", ["height"])
        assert found.oddest[0].cells["height"] in found.report()
        assert "ZQ" not in found.report()


def test_a_stray_in_a_column_of_zeros_is_the_oddest_row_and_no_cluster():
    x = np.random.default_rng(0).normal(size=200)

    found = tenfold.cluster(pl.DataFrame({"x": x, "refund": np.r_[900, 50, 1, np.zeros(197)]}), k=3)

    assert found.oddest[0].name == "1"
    assert found.clusters[-1].size > 20


@pytest.mark.parametrize(("scale", "ddof"), [("auto", 0), ("z", 1)])
def test_distance_is_from_the_mean_of_the_rows_cluster(iris, scale, ddof):
    found = tenfold.cluster(iris, k=3, drop="species", scale=scale)

    points = stats.zscore(iris.drop("species").to_numpy(), ddof=ddof)
    centres = np.array([points[found.labels == label].mean(axis=0) for label in found.labels])
    distances = np.linalg.norm(points - centres, axis=1)
    assert_allclose(found.frame["distance"], distances, rtol=1e-6)
    assert [int(row.name) - 1 for row in found.oddest] == np.argsort(-distances)[:10].tolist()


@pytest.mark.parametrize("n_columns", [1, 2])
def test_clusters_have_different_names(n_columns):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.lognormal(size=(200, 1)) * rng.lognormal(0, 0.1, (200, n_columns)))

    found = tenfold.cluster(frame, k=7)

    names = {frozenset(cluster.description.split(", ")) for cluster in found.clusters}
    assert len(names) == 7
    assert not any("cluster" in cluster.description for cluster in found.clusters)


def test_threads_change_nothing_and_a_sample_is_declared():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(1600, 2)))

    one, two = (tenfold.cluster(frame, k=3, jobs=jobs) for jobs in (1, 2))

    assert one.summary() == two.summary()
    assert "a random 1,500 of the 1,600 rows" in one.report()


@pytest.mark.parametrize(
    ("columns", "options", "remedy"),
    [
        ({"x": [0.5, 0.5, 1.5, 1.5]}, {"k": 3}, "Give k=2 or less"),
        ({"x": [0.5, 1.5, 1.5, None]}, {"k": 3}, "Give k=2 or less"),
        ({"x": [0.5, 1.5]}, {"k": 1}, "from 2"),
        ({"x": [0.5, 1.5]}, {"scale": "log"}, "z, minmax or none"),
        ({"x": [0.5, 0.5]}, {}, "include="),
        ({"x": [0.5, 0.5, None]}, {}, "column that varies"),
        ({"x": [0.5, 1.5]}, {"drop": ["x"]}, "drop fewer"),
        ({"x": [0.5, 1e200]}, {"scale": "none"}, "Use scale='z'"),
        (
            {"x": np.arange(300) / 7, "t": [f"t{i // 2}" for i in range(300)]},
            {"by": "t"},
            "150 diff",
        ),
        ({"x": [0.5]}, {}, "at least 2 rows"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(columns, options, remedy):
    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.cluster(pl.DataFrame(columns), **options)


def test_penguins_measurements_mostly_recover_the_species(data_dir):
    drop = ["species", "island", "sex", "year"]

    found = tenfold.cluster(data_dir / "penguins.csv", k=3, drop=drop)

    commonest = found.frame.group_by("cluster", "species").len().group_by("cluster").max()
    assert commonest["len"].sum() > 0.9 * 344
