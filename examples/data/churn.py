"""Write churn.csv, of made-up past customers, and next.csv, of those who are still there."""

import numpy as np
import polars as pl


def customers(seed, n_rows, usual_bill=60):
    rng = np.random.default_rng(seed)
    months, bill = rng.integers(1, 72, n_rows), rng.normal(usual_bill, 15, n_rows)
    contract = rng.choice(["monthly", "yearly"], n_rows)
    log_odds = -1 - 0.05 * months + 0.04 * (bill - 60) + 1.5 * (contract == "monthly")
    left = np.where(rng.logistic(size=n_rows) < log_odds, "yes", "no")
    return pl.DataFrame(
        {
            "customer_id": [f"C{seed}{number:04}" for number in range(n_rows)],
            "months": months,
            "bill": [f"${amount:.2f}" for amount in bill],
            "contract": contract,
            "left": left,
        }
    )


customers(0, 3_000).write_csv("churn.csv")
# Prices have gone up since, and nobody knows yet who will leave.
customers(1, 1_000, usual_bill=75).drop("left").write_csv("next.csv")
