"""Variants of a recipe, each trained with several seeds, and compared."""
