"""A limit of floating point that several formulas need."""

# A floor for a divisor or a logarithm's argument that may be 0. It changes no ordinary value, and
# its inverse is still finite.
TINY = 1e-300
