"""Write sales.csv, of made-up daily sales, and plans.csv, of the next four weeks' promotions.

Six stores sell more at weekends, in December and on promotion. One of them opened late.
"""

from datetime import date

import numpy as np
import polars as pl

SIZES = {"Airport": 220, "Harbour": 140, "Old Town": 90, "Station": 60, "Campus": 25, "Mill": 12}
TODAY = date(2025, 11, 24)

random = np.random.default_rng(0)
days = pl.date_range(date(2023, 1, 1), date(2025, 12, 21), eager=True).alias("date")
rows = pl.DataFrame({"store": list(SIZES)}).join(
    days.to_frame(), how="cross", maintain_order="left_right"
)
is_promoted = random.random(rows.height) < 0.1
is_weekend = (rows["date"].dt.weekday() >= 6).to_numpy()
december = np.exp(-(((rows["date"].dt.ordinal_day().to_numpy() - 348) / 14) ** 2))
sizes = np.repeat(list(SIZES.values()), len(days))
expected = sizes * (1 + 0.4 * is_weekend) * (1 + 0.6 * december) * (1 + 0.5 * is_promoted)
rows = rows.with_columns(
    promotion=np.where(is_promoted, "yes", "no"), units=random.poisson(expected)
).filter((pl.col("store") != "Campus") | (pl.col("date") >= date(2025, 3, 1)))

rows.filter(pl.col("date") < TODAY).write_csv("sales.csv")
rows.filter(pl.col("date") >= TODAY).drop("units").write_csv("plans.csv")
