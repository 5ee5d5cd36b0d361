"""The use cases that tasks, commands and the page share."""
