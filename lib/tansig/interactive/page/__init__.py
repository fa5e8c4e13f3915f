"""The `explore` page. It holds layout only, and calls what the commands call."""
