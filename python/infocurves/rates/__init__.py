"""Measuring the rate-distortion function: which sizes and proxies serve each ε."""
