"""The scikit-learn estimators. They store samples and plain arrays, and never an index."""
