"""The demo: an embedded broker, the real daemon and replays of the four synthetic plants."""
