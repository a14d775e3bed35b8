"""Random numbers that depend on the seed and on what they are for, and on nothing else."""

from zlib import crc32

import numpy as np


def stream(purpose: str, seed: int) -> np.random.Generator:
    """The salt keeps a draw from undoing one that the user made with the same seed."""
    return np.random.default_rng([crc32(purpose.encode()), seed])
