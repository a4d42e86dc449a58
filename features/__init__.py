"""Bytes to numbers. No I/O and no scikit-learn."""
