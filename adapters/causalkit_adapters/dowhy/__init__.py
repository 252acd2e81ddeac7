"""What causalkit asks of DoWhy."""
