"""`sc mcp`: target -> probe -> listing -> checks and findings -> report."""
