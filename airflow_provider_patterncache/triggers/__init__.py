"""Triggers, for deferred tasks."""
