import polars as pl
import pytest
from sklearn.datasets import load_iris


@pytest.fixture(scope="session")
def iris():
    data = load_iris()
    frame = pl.DataFrame(
        data.data, schema=["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]
    )
    return frame.with_columns(species=pl.Series(data.target_names[data.target]))
