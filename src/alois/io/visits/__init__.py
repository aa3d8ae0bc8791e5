"""Clinic visits."""
