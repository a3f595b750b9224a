"""Fetch a corpus, filter it, remove its duplicates and hold a part out."""
