"""From what the notebooks show to the report in Markdown, HTML and PDF."""
