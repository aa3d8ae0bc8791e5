"""The sparse factor model. `modules` fits it, and `predict` can take its scores as inputs."""
