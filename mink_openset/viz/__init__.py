"""Seeing the results: pictures, the viewer's window and the report."""
