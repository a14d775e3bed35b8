import multiprocessing

import numpy as np
import pytest

import tenfold
from tests.fit.tables import classes


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_workflows_and_learners_work_in_a_forked_pool(tmp_path):
    path, options = tmp_path / "rows.csv", {"models": ["knn"], "effort": "quick"}
    classes().write_csv(path)
    study = tenfold.fit(path, "y", **options)
    X, y = classes().drop("y").to_numpy(), np.arange(240) % 2
    forest = tenfold.RandomForestClassifier(10, random_state=0).fit(X, y)

    with multiprocessing.get_context("fork").Pool(1) as pool:

        def in_child(function, *arguments, **keywords):
            return pool.apply_async(function, arguments, keywords).get(timeout=120)

        assert in_child(tenfold.fit, path, "y", **options).test == study.test
        np.testing.assert_array_equal(
            in_child(study.model.predict, path), study.model.predict(path)
        )
        np.testing.assert_array_equal(in_child(forest.fit, X, y).predict(X), forest.predict(X))
        with pytest.raises(tenfold.InputError, match="absent"):
            in_child(tenfold.read_table, tmp_path / "absent.csv")
