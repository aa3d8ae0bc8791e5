"""What changes over repeated visits, and models that the user writes."""
