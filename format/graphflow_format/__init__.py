"""What a graph is: its types, its ops, and the `.gf` file that holds one."""

__version__ = "0.1.0"
