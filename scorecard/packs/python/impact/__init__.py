"""Only for modules that have not yet moved to scorecard.selection.inputs."""
