"""Tables in files and databases: reading them as people save them, and writing them for people."""
