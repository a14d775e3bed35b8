"""Write shoppers.csv, of made-up shoppers of three types, and joined.csv, of a few more."""

import numpy as np
import polars as pl

# Each type's share of the shoppers; its usual visits a year, basket and share of the basket bought
# on discount; and its chance of using a coupon.
TYPES = np.array(
    [
        [0.50, 48, 25, 0.10, 0.10],
        [0.30, 14, 130, 0.15, 0.05],
        [0.20, 20, 40, 0.60, 0.45],
    ]
)
N_KNOWN, N_ALL = 1_200, 1_210

rng = np.random.default_rng(0)
_, visits, basket, discount, coupon = TYPES[rng.choice(len(TYPES), N_ALL, p=TYPES[:, 0])].T
shoppers = pl.DataFrame(
    {
        "shopper_id": [f"S{number:04}" for number in range(1, N_ALL + 1)],
        "visits": rng.poisson(visits),
        "basket": [f"${amount:.2f}" for amount in basket * rng.lognormal(0, 0.25, N_ALL)],
        "on_discount": [f"{share:.0%}" for share in rng.beta(25 * discount, 25 * (1 - discount))],
        "used_coupon": np.where(rng.random(N_ALL) < coupon, "yes", "no"),
    }
)
shoppers[:N_KNOWN].write_csv("shoppers.csv")
shoppers[N_KNOWN:].drop("used_coupon").write_csv("joined.csv")
