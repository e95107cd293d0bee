# The same workbook from conda-forge. In this folder:
#   conda env create -f environment.yml
#   conda activate ordersupport
#   jupyter lab
name: ordersupport
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - beautifulsoup4>=4.13
  - filelock>=4.7
  - httpcore>=1.0
  - httpx>=0.28,<1
  - ipython>=8.26
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jsonschema>=4.18
  - jupyter_server>=2.14
  - jupyterlab>=4.2
  - markdown-it-py>=3
  - markupsafe>=2.1
  - matplotlib-base>=3.9
  - nbconvert>=7.16
  - nbformat>=5.10
  - nh3>=0.3
  - opentelemetry-exporter-otlp-proto-http>=1.30
  - opentelemetry-sdk>=1.30
  - packaging>=24
  - platformdirs>=4
  - psutil>=6
  - pydantic>=2.10
  - pygments>=2.17
  - pystemmer>=2.2
  - regress>=2025.10
  - rich>=13
  - tornado>=6.4
  - truststore>=0.10
  - typer>=0.15
  - wcwidth>=0.2.13
  # For the tests
  - hatchling
  - hypothesis
  - nbclient
  - nbval>=0.11
  - playwright-python
  - pytest
  - pytest-xdist>=3.8
  - pip
  - pip:
      - bm25s>=0.2
      - latex2mathml>=3.77
      - gguf # for the tests
      - --editable .
