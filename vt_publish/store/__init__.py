"""What we keep on disk: the private store of runs, and each document's results folder."""
