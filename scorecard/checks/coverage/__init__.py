"""What the tests cover on each side of a change, for CRAP and for the coverage gate."""
