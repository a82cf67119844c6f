"""What needs both training and evaluation."""
