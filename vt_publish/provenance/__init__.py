"""Telling a reader how a result was made."""
