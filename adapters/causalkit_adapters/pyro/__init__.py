"""What causalkit asks of Pyro."""
