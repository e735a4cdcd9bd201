"""Machine learning on rankings."""
