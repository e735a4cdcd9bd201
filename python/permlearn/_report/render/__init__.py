"""A report as text, as JSON and as HTML. These only lay out what `contents` holds."""
