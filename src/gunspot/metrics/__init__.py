"""Rates, intervals, curves and paired tests."""
