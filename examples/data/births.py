"""Write births.csv, of made-up births in which smoking doubles the odds of a low weight."""

import numpy as np
import polars as pl
from scipy.special import expit

rng = np.random.default_rng(0)
age = rng.normal(28, 6, 3000).round()
# Young mothers smoke more, and have more low birth weights whether they smoke or not.
smokes = rng.random(3000) < expit(-0.7 - 0.2 * (age - 28))
is_low = rng.random(3000) < expit(-1.8 + np.log(2) * smokes - 0.1 * (age - 28))
births = pl.DataFrame(
    {
        "smoker": np.where(smokes, "yes", "no"),
        "age": age,
        "region": rng.choice(["north", "south", "west"], 3000),
        "low": np.where(is_low, "yes", "no"),
    }
)
births.write_csv("births.csv")
