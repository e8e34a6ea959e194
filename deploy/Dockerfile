# From the project's root: docker build -f deploy/Dockerfile -t REGISTRY/dshape:0.1.0 .
FROM python:3.12-slim

# Optional dependencies to include, such as "[embedding]".
ARG EXTRAS=""
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source${EXTRAS}"

# Only /tmp is writable in a pod. No kernel is compiled into the image: each pod compiles for the
# processor that it lands on.
ENV HOME=/tmp \
    NUMBA_CACHE_DIR=/tmp/numba \
    PYTHONUNBUFFERED=1

# Kubernetes verifies runAsNonRoot by number; some libraries also look the name up.
RUN useradd --uid 1000 --user-group --home-dir /tmp --no-create-home dshape
USER 1000:1000
WORKDIR /tmp
CMD ["dshape", "--help"]
