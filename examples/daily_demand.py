"""Predict a growing shop's daily sales, with intervals that hold on later days."""

import numpy as np
import polars as pl

import tenfold

rng, days = np.random.default_rng(0), np.arange(1_200)
is_sunny, is_weekend = rng.random(len(days)) < 0.4, days % 7 > 4
usual = (300 + days / 2) * (1 + 0.3 * is_weekend + 0.4 * is_weekend * is_sunny)
shop = pl.DataFrame(
    {
        "day": np.datetime64("2024-01-01") + days,
        "weather": np.where(is_sunny, "sun", "cloud"),
        "sales": (usual * rng.lognormal(0, 0.05, len(days))).round(),
    }
)
past, future = shop[:1_000], shop[1_000:]

# No option is needed: `fit` sees that the rows are a series, and tests on the latest of them.
study = tenfold.fit(past, "sales")
print(study.verdict)

# A shuffled test has seen the days on either side of each test day, and promises too much.
shuffled = tenfold.fit(past, "sales", split="random", models=["boosting"])
answers = study.model.predict_frame(future)
for name, own in (("Tested on later days", study), ("Tested on shuffled days", shuffled)):
    errors = own.model.predict(future) - future["sales"].to_numpy()
    print(
        f"{name}: RMSE {own.test['rmse'].value:.1f} promised, {np.mean(errors**2) ** 0.5:.1f} met"
    )
held = future["sales"].is_between(answers["low_90"], answers["high_90"]).mean()
print(f"The 90% intervals held {held:.2f} of the next {len(future)} days")
