"""Naive Bayes. A missing or unseen value drops out of the product."""

from tenfold.models.bayes.discrete import BernoulliNB, CategoricalNB, MultinomialNB
from tenfold.models.bayes.gaussian import GaussianNB
from tenfold.models.bayes.mixed import MixedNB

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MixedNB", "MultinomialNB"]
