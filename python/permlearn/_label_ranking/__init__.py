"""The label rankers: embed, regress, decode."""
