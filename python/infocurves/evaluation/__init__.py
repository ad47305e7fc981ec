"""Scoring learners: curves, and the search for a sample complexity."""
