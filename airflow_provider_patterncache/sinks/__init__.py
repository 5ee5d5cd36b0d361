"""Where rows go: text, files and tables."""
