"""The report for the authority: `sources` reads the facts, `core` judges them, and `files` writes that."""
