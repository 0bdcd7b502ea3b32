"""The public benchmarks. A new one is a module here, a card, and a line in `BENCHMARKS`.

Nothing here imports torch, which takes longer to load than an area takes to prepare.
"""

from mink_openset.data.public.benchmark import Benchmark
from mink_openset.data.public.nuscenes import NuScenes
from mink_openset.data.public.s3dis import S3dis
from mink_openset.data.public.scannet import ScanNet
from mink_openset.data.public.semantickitti import SemanticKitti

BENCHMARKS: dict[str, Benchmark] = {
    benchmark.name: benchmark for benchmark in (S3dis(), ScanNet(), SemanticKitti(), NuScenes())
}
