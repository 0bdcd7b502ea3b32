"""The native engine's fused CPU kernels."""
