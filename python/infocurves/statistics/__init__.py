"""Intervals, crossings, ratios and fits, as plain functions of arrays."""
