"""Proving the provider on a real server, by reading the same things a second time in the plainest way."""
