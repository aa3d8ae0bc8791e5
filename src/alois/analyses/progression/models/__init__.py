"""The forecasting models: the multi-modal GRU and the regressions that it is compared with."""
