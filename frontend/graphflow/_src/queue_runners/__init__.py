"""Threads that fill queues, and the input pipelines that are made of them."""
