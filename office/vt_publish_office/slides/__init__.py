"""Live results in PowerPoint decks."""
