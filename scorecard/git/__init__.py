"""What changed, the files on either side of the change, and scratch copies of a side."""
