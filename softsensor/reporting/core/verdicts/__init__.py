"""A file for each set of rules. Only valid periods count towards a verdict."""
