"""Parameters, memory and types. Nothing here knows of rankings."""
