"""Dataflow workflows: writing them, wiring and checking their graphs, and running their modules."""
