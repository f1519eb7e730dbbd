"""scikit-learn estimators over any kernel. They hold samples and plain arrays, never an index."""
