"""Calling users' learners and models: cloning, seeding and tensors."""
