"""What causalkit asks of statsmodels."""
