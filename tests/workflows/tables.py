"""Small generated tables."""

import numpy as np
import polars as pl


def numbers(n_rows, n_columns=4, seed=0):
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return pl.DataFrame(values, schema=list("abcdefghijkl"[:n_columns]))


def classes(n_rows=240, noise=1.0, seed=0, cut=0.0):
    frame = numbers(n_rows, seed=seed)
    score = frame["a"] + frame["b"] + noise * np.random.default_rng([seed, 1]).normal(size=n_rows)
    return frame.with_columns(y=np.where(score > cut, "yes", "no"))


def amounts(n_rows=240, noise=1.0, seed=0):
    frame = numbers(n_rows, seed=seed)
    errors = noise * np.random.default_rng([seed, 1]).normal(size=n_rows)
    return frame.with_columns(y=50 + 2 * frame["a"] + frame["b"] + errors)


def mixed(n_rows=200, seed=0):
    """Every kind of column, with gaps, and three targets."""
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=n_rows)
    words = np.array(["calm", "plain", "odd", "late", "loud", "café", "angry", "fast", "blue"])
    notes = [
        " ".join(["it was", *rng.choice(words[4:] if s > 0 else words[:6], 4), "today"])
        for s in signal
    ]
    level = signal + 0.7 * rng.normal(size=n_rows)
    return pl.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, signal + rng.normal(size=n_rows)),
            "weight": rng.normal(size=n_rows) + signal,
            "colour": np.where(
                signal + rng.normal(size=n_rows) > 0, "red", rng.choice(["green", "blue"], n_rows)
            ),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 400, n_rows).astype("m8[D]"),
            "note": notes,
            "two": np.where(level > 0, "007", "ɛ"),
            "three": np.array(["low", "mid", "high"])[np.digitize(level, [-0.5, 0.5])],
            "price": np.exp(level),
        },
        nan_to_null=True,
    )


def codes(study):
    return {finding.code for finding in study.findings}


def flagged(study, code):
    return {name for finding in study.findings if finding.code == code for name in finding.columns}


def shops(first, n_shops=30, n_rows=900, seed=0):
    """A shop's level follows its size in part, which is all that can be known of a new one."""
    size, own = np.random.default_rng(first).normal(size=(2, n_shops))
    rng = np.random.default_rng([seed, first])
    shop, x = rng.integers(n_shops, size=n_rows), rng.normal(size=n_rows)
    y = 8 * size[shop] + 5 * own[shop] + x + rng.normal(size=n_rows)
    names = [f"s{first + n}" for n in shop]
    return pl.DataFrame({"shop": names, "size": size[shop], "x": x, "y": y})
