"""A result with its evidence, computed once and shown as text, JSON or a page."""
