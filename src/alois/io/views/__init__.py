"""Tables of measurements, as views joined into a cohort."""
