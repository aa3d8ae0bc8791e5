"""Recurrent networks and hazards."""

# It must look for JAX before any module here loads it.
from alois.solvers.progression import jax_process as jax_process
