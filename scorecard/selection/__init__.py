"""Which tests a change can affect, for every language: from a record of what they ran, or from the build graph."""
