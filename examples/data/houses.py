"""Write houses.csv, of made-up sales, and for_sale.csv, of houses that have no price yet."""

import numpy as np
import polars as pl

PRICE_PER_SQUARE_METRE = {"Centre": 3_400, "Harbour": 2_900, "Hillside": 2_400, "Outskirts": 1_900}
N_SOLD, N_ALL = 900, 920

rng = np.random.default_rng(0)
district = rng.choice(list(PRICE_PER_SQUARE_METRE), N_ALL)
area = rng.lognormal(4.7, 0.3, N_ALL).round()
age = rng.integers(0, 80, N_ALL)
has_garden = rng.random(N_ALL) < 0.5
usual = area * [PRICE_PER_SQUARE_METRE[name] for name in district]
# A house loses value fastest while it is new.
price = usual * (0.8 + 0.4 * np.exp(-age / 15)) * (1 + 0.06 * has_garden)
price *= rng.lognormal(0, 0.07, N_ALL)

houses = pl.DataFrame(
    {
        "house_id": [f"H{number:04}" for number in range(1, N_ALL + 1)],
        "district": district,
        "area": area.astype(int),
        "age": [None if rng.random() < 0.05 else int(years) for years in age],
        "garden": np.where(has_garden, "yes", "no"),
        "price": [f"${round(amount, -3):,.0f}" for amount in price],
    }
)
houses[:N_SOLD].write_csv("houses.csv")
houses[N_SOLD:].drop("price").write_csv("for_sale.csv")
