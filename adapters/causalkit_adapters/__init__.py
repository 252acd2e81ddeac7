"""The only code that touches a backend. It takes and returns plain data, and imports on first use."""
