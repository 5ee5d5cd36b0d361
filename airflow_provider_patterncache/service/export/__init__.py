"""Writing flat rows to a file or a SQL table, all or nothing."""
