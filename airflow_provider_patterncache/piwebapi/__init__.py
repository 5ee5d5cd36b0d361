"""The PI Web API client."""
