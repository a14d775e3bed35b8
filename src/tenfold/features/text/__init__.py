"""From documents to counts of words."""

from tenfold.features.text.vectorizers import CountVectorizer, TfidfVectorizer

__all__ = ["CountVectorizer", "TfidfVectorizer"]
