"""The native engine on a CUDA device: Triton kernels, and voxels and maps that stay there."""
