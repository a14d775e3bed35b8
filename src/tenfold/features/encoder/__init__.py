"""From a frame of mixed columns to the matrix that a learner needs."""

from tenfold.features.encoder.estimator import TableEncoder

__all__ = ["TableEncoder"]
