"""Threads, event loops, clocks and signals."""
