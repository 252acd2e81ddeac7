"""What causalkit asks of pgmpy."""
