"""From spectra as read to a table of peaks."""
