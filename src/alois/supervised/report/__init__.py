"""The parts of a report that every prediction has."""
