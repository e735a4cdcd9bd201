"""Linear models on rankings whose position weights are learned (Jiao and Vert 2018)."""
