"""The stored format of pickles, and the upgrades from earlier ones."""
