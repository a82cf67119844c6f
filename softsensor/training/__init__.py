"""Selection, fitting and export. Only this layer imports torch."""
