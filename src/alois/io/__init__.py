"""Files in and result folders out."""
