"""Which tests a change can affect. `boot/` holds the recorder, which runs inside the project's pytest."""
