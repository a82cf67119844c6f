# From the top of the checkout: docker build -f deploy/container/Dockerfile -t softsensor:0.2.0 .
FROM python:3.11.14-slim-bookworm AS base

FROM base AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE deploy/container/constraints.txt ./
COPY softsensor softsensor
COPY simulator simulator
RUN python -m venv /opt/softsensor
RUN /opt/softsensor/bin/pip wheel --no-deps --wheel-dir dist .
RUN /opt/softsensor/bin/pip install --constraint constraints.txt dist/*.whl

FROM base
RUN useradd --uid 10001 --user-group --no-create-home softsensor \
    && install -d -o softsensor -g softsensor /var/lib/softsensor
COPY --from=build /opt/softsensor /opt/softsensor
ENV PATH=/opt/softsensor/bin:$PATH \
    SOFTSENSOR_STATE_DIR=/var/lib/softsensor \
    SOFTSENSOR_WEB__LISTEN=0.0.0.0:9464
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /var/lib/softsensor
EXPOSE 9464
HEALTHCHECK --interval=15s --timeout=10s --start-period=2m CMD ["python", "-I", "-c", "import os, urllib.request as web; \
    port = os.environ['SOFTSENSOR_WEB__LISTEN'].rpartition(':')[2]; \
    web.build_opener(web.ProxyHandler({})).open(f'http://127.0.0.1:{port}/healthz')"]
ENTRYPOINT ["softsensor"]
CMD ["run", "/etc/softsensor/plant.toml"]
