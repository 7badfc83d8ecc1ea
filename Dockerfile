# The runner builds this with a bare `docker build`: no arguments, and not always with BuildKit.
FROM python:3.11-slim-bookworm

RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/* \
 && git config --system --add safe.directory /github/workspace

# The runner sets HOME to an empty folder, where matplotlib would rebuild its font cache each run.
ENV PATH=/opt/venv/bin:$PATH \
    MPLCONFIGDIR=/opt/matplotlib

# pip compiles the bytecode as it installs. The official image ships its standard library without.
COPY requirements-action.txt /opt/
RUN python -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir --no-deps --only-binary :all: \
      --requirement /opt/requirements-action.txt \
 && /opt/venv/bin/python -c "import matplotlib.font_manager" \
 && /opt/venv/bin/python -m compileall -q -x '/(site-packages|tests?|idlelib|lib2to3)/' \
      "$(/opt/venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"

# Installed as a wheel, which carries the dashboard that is deployed to the data branch.
COPY . /opt/source
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps /opt/source \
 && /opt/venv/bin/pip check \
 && mv /opt/source/entrypoint.py /opt/ \
 && rm -rf /opt/source

# No USER: the runner's mounts need root. -I keeps the workspace, HOME and PYTHONPATH off the
# import path, so that nothing in a pull request can stand in for a module of ours.
ENTRYPOINT ["/opt/venv/bin/python", "-I", "-X", "utf8", "/opt/entrypoint.py"]
