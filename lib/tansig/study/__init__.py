"""The study's library: running and storing, statistics and the claims' rules. The notebooks do the rest."""
