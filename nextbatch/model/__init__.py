"""Encoding, the Gaussian process, cross-validation and diagnostics."""
