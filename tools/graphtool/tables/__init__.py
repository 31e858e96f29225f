"""Tables of text: CSV and its kin."""
