# What it takes to generate, lint, type-check, build and test the package:
#   micromamba create -p PREFIX -f api/python/environment.yml
channels:
  - conda-forge
dependencies:
  - python=3.11
  # The oldest runtime that the package supports, with its protoc. Code from this
  # protoc runs on later runtimes; code from a later one would refuse earlier ones.
  - protobuf=4.25.3
  - libprotobuf=4.25.3
  - grpcio
  - numpy
  - pandas=3.0
  - tqdm
  - ruff=0.16
  - mypy=2.3
  - pandas-stubs=3.0
  - types-protobuf
  - types-tqdm
  - pip
  - setuptools
  - openssl
  - pytest
