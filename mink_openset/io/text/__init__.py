"""Delimited text."""

from mink_openset.io.text.reading import read
from mink_openset.io.text.writing import write

__all__ = ["read", "write"]
