"""Gene sets, networks, gene positions and atlases."""
