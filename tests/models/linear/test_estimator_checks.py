from sklearn.utils.estimator_checks import parametrize_with_checks

import tenfold


@parametrize_with_checks(
    [
        tenfold.LinearRegression(),
        tenfold.Ridge(),
        tenfold.Lasso(),
        tenfold.ElasticNet(),
        tenfold.LogisticRegression(),
        tenfold.GradientDescentRegressor(),
        tenfold.TrimmedRegressor(),
        tenfold.PCA(),
        tenfold.OrthogonalPolynomials(),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
