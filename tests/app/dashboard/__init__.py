"""A package, so that one trained workspace and one browser serve all its modules."""
