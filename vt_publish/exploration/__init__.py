"""Comparing, carrying over and searching versions. Nothing here runs code or touches the disk."""
