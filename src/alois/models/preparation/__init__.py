"""From the values as read to values fit for analysis, by the kind of view."""
