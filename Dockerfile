FROM python:3.14-slim AS build
# Comma-separated extras, such as "train". PyPI's torch brings 3 GB of CUDA, so its CPU build is preferred.
ARG EXTRAS=""
ARG TORCH_SOURCE="--extra-index-url https://download.pytorch.org/whl/cpu"
WORKDIR /source
RUN python -m venv /opt/moodline
COPY . .
RUN /opt/moodline/bin/pip install --no-cache-dir --constraint constraints.txt ${EXTRAS:+$TORCH_SOURCE} ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.14-slim
COPY --from=build /opt/moodline /opt/moodline
# Only /tmp can be written.
ENV PATH=/opt/moodline/bin:$PATH HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
USER 10001:10001
ENTRYPOINT ["moodline"]
