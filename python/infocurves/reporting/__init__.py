"""Showing results, in one style: plots, figures, reports and exports."""
