"""scikit-learn models to C."""
