"""Rating scales, mood labels, and the import of rating tables."""
