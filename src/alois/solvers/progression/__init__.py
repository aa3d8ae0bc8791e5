"""Recurrent networks and hazards."""
