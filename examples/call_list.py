"""From past customers to a list of whom to call and why, and a check on the next batch.

It writes churn.csv and next.csv, on which docs/tutorial.md does the same from the command line.
"""

import numpy as np
import polars as pl

import tenfold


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

# Losing a customer costs ten times as much as a needless call, so a call pays from a risk of 1/11.
study = tenfold.fit("churn.csv", "left", cost={"miss": 500, "false_alarm": 50})
print(study.verdict)
print(f"\nCall from a risk of {study.assessment.threshold:.3f}")

calls = study.model.predict_frame("next.csv", copy=["customer_id"], sort=True, reasons=2)
print(calls.select("customer_id", "probability_yes", "reason_1", "reason_2").head())
print(tenfold.drift(study.model, "next.csv").verdict)
