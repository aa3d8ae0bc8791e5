"""From forecasts and outcomes to measures, intervals and curves."""
