"""Figures pooled over points, gathered scene by scene in bounded memory."""
