"""Reading streams from PI Web API."""
