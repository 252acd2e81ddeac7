"""Regressions that choose their own curves and interactions, for the estimators and the default kernels."""
