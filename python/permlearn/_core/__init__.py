"""What a ranking is: batches, their checks and names, pair counts, and the call to the solver."""
