"""Samples and ticks in, records out. No sockets, files, clock or torch."""
