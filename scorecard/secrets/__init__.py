"""Finding credentials in files, and keeping them out of reports."""
