"""What causalkit asks of causal-learn."""
