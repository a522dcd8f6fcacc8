FROM python:3.11-slim

RUN --mount=type=bind,target=/source,rw --mount=type=cache,target=/root/.cache \
    pip install --constraint /source/requirements.txt /source \
    && useradd --create-home --uid 1000 nearkin \
    && install --directory --owner nearkin /workspace

USER nearkin
WORKDIR /home/nearkin
ENV NEARKIN_WORKSPACE=/workspace
ENTRYPOINT ["nearkin"]
CMD ["--help"]
