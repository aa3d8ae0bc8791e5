"""The parts of a report that modules and signatures share."""
