"""One reader a file format. Each gives a table of posts."""
