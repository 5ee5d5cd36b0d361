"""Matches, and the resolver that finds them. No network and no SQL."""
