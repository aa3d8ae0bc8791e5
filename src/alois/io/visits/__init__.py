"""Reading tables of clinic visits: their layout, times, measurements and outcomes."""
