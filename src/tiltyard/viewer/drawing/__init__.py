"""Draws a figure with Matplotlib, which is slow to import. Import this package only when a chart is asked for."""
