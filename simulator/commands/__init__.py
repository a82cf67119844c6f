"""One file per command. Each parses, calls down and prints."""
