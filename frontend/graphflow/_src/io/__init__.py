"""Files and records, read and written from Python."""
