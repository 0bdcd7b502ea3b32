#!/usr/bin/env bash
# Run in MinkowskiEngine 0.5.4's source, it brings that up to current Python, torch and CUDA.
set -euo pipefail

# Python 3.10 moved Sequence to collections.abc.
find MinkowskiEngine -name '*.py' -exec sed -i \
    -e 's/^from collections import Sequence, namedtuple/from collections import namedtuple\nfrom collections.abc import Sequence/' \
    -e 's/^from collections import Sequence/from collections.abc import Sequence/' {} +

# include FILE HEADER...: what other headers no longer bring in.
include() {
    for header in "${@:2}"; do
        sed -i "0,/^#include </s||#include <$header>\n&|" "src/$1"
    done
}
include 3rdparty/concurrent_unordered_map.cuh thrust/execution_policy.h
include convolution_kernel.cuh thrust/execution_policy.h
include coordinate_map_gpu.cu thrust/{remove,unique}.h
include spmm.cu ATen/ATen.h thrust/{execution_policy,reduce,sort}.h

# Its copy of NVTX clashes with CUDA's, and marks nothing but profiles.
sed -i -e '/nvtx\/ranges.hpp/d' -e '/CUDF_FUNC_RANGE/d' src/3rdparty/concurrent_unordered_map.cuh

# CUDA 13 drops thrust::unary_function, and names a prefetch's device by a struct.
sed -i '/: public thrust::unary_function/{N;s/.*/{/}' src/coordinate_map_functors.cuh
sed -i '0,/^namespace {/s||#if CUDART_VERSION >= 13000\
inline cudaError_t cudaMemPrefetchAsync(void const* at, size_t size, int device, cudaStream_t s) {\
  return cudaMemPrefetchAsync(at, size, cudaMemLocation{cudaMemLocationTypeDevice, device}, 0, s);\
}\
#endif\n&|' src/3rdparty/concurrent_unordered_map.cuh

# A shared_ptr made from a unique_ptr calls __to_address, which both std and cuda::std have.
sed -i -e 's/m_map = map_type::create(/auto made = map_type::create(/' \
    -e '/m_equal, m_map_allocator);/a m_map.reset(made.release(), made.get_deleter());' \
    src/coordinate_map_gpu.cuh
