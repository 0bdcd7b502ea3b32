# docker build -t mink-openset .      docs/gpus.md says how to run it.
FROM nvidia/cuda:13.0.2-devel-ubuntu22.04 AS cuda

FROM debian:12-slim AS system
RUN --mount=type=bind,source=docker/system.sh,target=/system.sh /system.sh

FROM system AS build
ARG TORCH_CUDA_ARCH_LIST MAX_JOBS
COPY --from=cuda /usr/local/cuda-13.0 /usr/local/cuda
COPY . /src
# The cache keeps MinkowskiEngine's wheel, so a change to the package does not compile it again.
RUN --mount=type=cache,target=/root/.cache /src/docker/build.sh

FROM system
COPY --from=build /opt/venv /opt/venv
COPY docker/entrypoint.sh /opt/mink-openset/
COPY tools /opt/mink-openset/tools
# The caller's user id has no entry in /etc/passwd. Compiled kernels go under HOME, and so persist.
ENV HOME=/work USER=mink \
    PATH=/opt/venv/bin:$PATH PYTHON=/opt/venv/bin/python PYTHONSAFEPATH=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
USER 1000:1000
WORKDIR /work
ENTRYPOINT ["/opt/mink-openset/entrypoint.sh"]
CMD ["mink-openset", "--help"]
