"""The Gibbs sampler of the sparse factor model, and its starting points."""
