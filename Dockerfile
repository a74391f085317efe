FROM python:3.11-slim-bookworm AS build

RUN apt-get update && apt-get install --yes --no-install-recommends binutils
WORKDIR /source
COPY requirements/serve.txt requirements/build.txt requirements/
RUN python3 -m venv /tools && /tools/bin/pip install --no-cache-dir --require-hashes -r requirements/build.txt
# Without the packages' tests, Jupyter widgets and debugging symbols.
RUN python3 -m venv --without-pip /opt/nasion \
    && /tools/bin/pip --python /opt/nasion/bin/python install --no-cache-dir --no-compile --require-hashes -r requirements/serve.txt \
    && cd /opt/nasion/lib/python3.*/site-packages \
    && find numba numpy scipy -name tests -prune -exec rm -r {} + \
    && rm -r plotly/labextension plotly/package_data/widgetbundle.js /opt/nasion/share \
    && strip DracoPy*.so llvmlite/binding/*.so uvloop/*.so

COPY . .
# Running the code leaves bytecode for the modules that are used, and for no others.
RUN /tools/bin/hatchling build --target wheel \
    && /tools/bin/pip --python /opt/nasion/bin/python install --no-cache-dir --no-deps --no-index dist/*.whl \
    && install docker/nasion /usr/local/bin/nasion \
    && mkdir /opt/nasion/kernels && nasion warm-up && cp -R /tmp/kernels-0/. /opt/nasion/kernels \
    && /opt/nasion/bin/python -I -c "import nasion.app.main, DracoPy, psycopg, uvicorn, uvloop"

FROM python:3.11-slim-bookworm

RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin nasion \
    && install -d -o nasion -g nasion -m 700 /data
COPY --from=build /opt/nasion /opt/nasion
COPY --from=build /usr/local/bin/nasion /usr/local/bin/nasion

ENV NASION_HOST=0.0.0.0 NASION_PORT=8000 NASION_DATA_DIR=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# http.client, because urllib would send the probe to an HTTP_PROXY.
HEALTHCHECK --interval=10s --timeout=5s --start-period=180s \
    CMD ["python3", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['NASION_PORT'])); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["nasion"]
CMD ["serve"]
