"""Answers for people: what is in AF, why an element is missing, what a rebuild would do."""
