"""Repeated fits: draw, fit, shrink, score."""
