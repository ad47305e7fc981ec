"""Calling users' learners and models. `model` makes every call, and `answers` reads the result."""
