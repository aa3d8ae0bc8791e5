"""The page, the figures and the workbook, drawn from a result alone."""
