"""Scoring learners: curves, the methods behind them, and the table of optima."""
