"""Random numbers that depend on the seed and on what they are for, and on nothing else."""

from zlib import crc32

import numpy as np

from tenfold.runtime.arrays import Ints


def stream(purpose: str, seed: int) -> np.random.Generator:
    """The salt keeps a draw from undoing one that the user made with the same seed."""
    return np.random.default_rng([crc32(purpose.encode()), seed])


def draw_rows(n_rows: int, limit: int, seed: int = 0, purpose: str = "sampled rows") -> Ints:
    """Return the positions of all rows, or of a random `limit` of them, in order."""
    if n_rows <= limit:
        return np.arange(n_rows)
    return np.sort(stream(purpose, seed).choice(n_rows, limit, replace=False))
