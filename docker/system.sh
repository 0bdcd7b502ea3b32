#!/usr/bin/env bash
# What the image needs at run time, on Debian 12. Torch's wheels bring CUDA's libraries.
set -euo pipefail

triton=(gcc python3-dev) # It compiles a launcher for each kernel.
minkowski=(libopenblas0)
viewer=(libegl1 libgl1 libgl1-mesa-dri libgomp1 libusb-1.0-0 libvulkan1 libx11-6 mesa-vulkan-drivers)

apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    ca-certificates python3-venv "${triton[@]}" "${minkowski[@]}" "${viewer[@]}"
rm -rf /var/lib/apt/lists/*

install -d -m 1777 /work
