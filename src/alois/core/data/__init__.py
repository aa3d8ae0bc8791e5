"""The types of input data, and how the type of a column or a view is decided."""
