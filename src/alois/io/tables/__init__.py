"""Text and workbooks, as tables."""
