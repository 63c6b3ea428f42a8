# From the top of the checkout:
#   docker build -f deploy/container/Dockerfile -t magcat .
#   docker build -f deploy/container/Dockerfile -t magcat:cuda --build-arg DEVICE=cuda .
ARG BASE=docker.io/library/python:3.15-slim

FROM ${BASE} AS build
ARG DEVICE=cpu
ARG TORCH_INDEX=
COPY pyproject.toml constraints.txt README.md LICENSE deploy/container/install /source/
COPY engine /source/engine
COPY pipelines /source/pipelines
RUN /source/install /source "${DEVICE}"

FROM ${BASE}
COPY --from=build /opt/magcat /opt/magcat
# Numba and matplotlib keep their caches at home, which any user must be able to write to.
ENV PATH=/opt/magcat/bin:${PATH} HOME=/tmp USER=magcat
USER 1000:1000
WORKDIR /tmp
ENTRYPOINT ["magcat"]
CMD ["--help"]
