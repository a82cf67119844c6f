"""What a change of a control would do, and which one saves a period."""
