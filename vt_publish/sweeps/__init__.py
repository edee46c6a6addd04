"""Parameter sweeps as pure data: dimensions, and the grids and tables made from their points."""
