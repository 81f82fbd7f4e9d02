"""Compares an export with the library that defines its ids."""

from keras_tokenize.verify.comparison import Difference, Report, verify

__all__ = ["Difference", "Report", "verify"]
