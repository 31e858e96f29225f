"""Files, threads, signals and cores: what is asked of the operating system."""
