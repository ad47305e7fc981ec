"""The search for the sample size that reaches a target error."""
