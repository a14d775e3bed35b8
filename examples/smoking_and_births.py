"""Estimate an effect, other things equal, in simulated births where the true odds ratio is 2."""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from scipy.special import expit

import tenfold
from tenfold import plots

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

# Taken alone, smoking is also charged with the effect of age, and its interval misses the truth.
alone = tenfold.effects(births, "low", only=["smoker"])
adjusted = tenfold.effects(births, "low")
for title, result in (("Alone", alone), ("At the same age", adjusted)):
    term = result.term("smoker", "yes")
    print(f"{title}: odds ratio {term.ratio:.2f} ({term.ratio_low:.2f} to {term.ratio_high:.2f})")

# The same holds for any cause that the table lacks, so the result speaks of associations.
print(*adjusted.verdict, sep="\n")
plots.forest(adjusted.terms, "Odds ratio")
plt.savefig("smoking_and_births.png")
