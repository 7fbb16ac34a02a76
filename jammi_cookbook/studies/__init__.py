"""Simulations and studies that chapters, recipes, tests and benchmarks share."""
