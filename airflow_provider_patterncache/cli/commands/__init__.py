"""The commands' bodies, by subject."""
