"""Posteriors, and the error of the learner that uses them."""
