"""Files, weights, formulas and restrictions, turned into validated arrays."""
