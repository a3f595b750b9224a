"""How well tokenizers fit a text."""
