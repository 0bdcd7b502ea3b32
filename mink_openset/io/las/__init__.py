"""LAS, LAZ and COPC."""

from mink_openset.io.las.reading import read
from mink_openset.io.las.writing import write

__all__ = ["read", "write"]
