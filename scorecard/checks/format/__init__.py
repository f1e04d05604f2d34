"""The project's formatters, for the `format` gate and for `sc fix`."""

ENGINE = "format"
