"""The product beside its peers, on the same work."""
