"""Flags, logging and the start of a program."""
