"""Write shop.db, a SQLite file with a table of made-up customers for each of three months."""

import sqlite3
from contextlib import closing

import numpy as np

rng = np.random.default_rng(0)
COLUMNS = "customer_id TEXT, months INTEGER, bill REAL, contract TEXT, cancelled TEXT"

# Prices go up in February, and from then on a high bill drives more customers away.
with closing(sqlite3.connect("shop.db")) as database, database:
    for month, usual_bill, bill_effect in (
        ("january", 60, 0.0),
        ("february", 75, 0.06),
        ("march", 75, 0.06),
    ):
        names = [f"{month[0].upper()}{number:04}" for number in range(1500)]
        months = rng.integers(1, 72, len(names))
        bill = rng.normal(usual_bill, 15, len(names)).round(2)
        contract = rng.choice(["monthly", "yearly"], len(names))
        log_odds = -1 - 0.04 * months + bill_effect * (bill - 70) + 1.5 * (contract == "monthly")
        cancelled = np.where(rng.logistic(size=len(names)) < log_odds, "yes", "no")
        rows = zip(names, months.tolist(), bill, contract, cancelled, strict=True)
        database.execute(f"CREATE TABLE {month} ({COLUMNS})")
        database.executemany(f"INSERT INTO {month} VALUES (?, ?, ?, ?, ?)", rows)
