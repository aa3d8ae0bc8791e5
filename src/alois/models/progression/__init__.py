"""Forecasts from histories of visits."""
