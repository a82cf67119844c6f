"""What goes wrong between a plant and its broker, on demand."""
