"""Files in and out: the only code that knows a format."""
