"""The user's own commands, in place of a pack's check."""
