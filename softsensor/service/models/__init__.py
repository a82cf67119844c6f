"""A unit's models: which are kept, which serves, and which is on trial."""
