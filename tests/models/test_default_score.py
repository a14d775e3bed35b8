import numpy as np
import pytest
from sklearn.metrics import r2_score

import tenfold

REGRESSORS = [
    *(
        getattr(tenfold, name)()
        for name in tenfold.__all__
        if name.endswith("Regressor") and name != "TrimmedRegressor"
    ),
    *(model() for model in (tenfold.LinearRegression, tenfold.Ridge, tenfold.Lasso, tenfold.SVR)),
    tenfold.TrimmedRegressor(tenfold.Ridge()),
]


@pytest.mark.parametrize("model", REGRESSORS, ids=lambda model: type(model).__name__)
def test_the_score_is_r2_and_a_constant_truth_gets_zero(model):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = X.sum(axis=1)
    assert model.fit(X, y).score(X, y) == pytest.approx(r2_score(y, model.predict(X)))
    assert model.score(X[:3], [0.1, 0.1, 0.1]) == 0
