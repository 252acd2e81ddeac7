"""How results look in a notebook and in a terminal."""
