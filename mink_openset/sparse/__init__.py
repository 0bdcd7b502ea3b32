"""Voxels, kernel maps, and the engines that convolve over them."""
