# The tools that the checks need, apart from Rust. The libraries train the published methods.
channels:
  - conda-forge
dependencies:
  - buf=1.66.0
  - docker-compose=2.40.1
  - grpcurl=1.9.3
  - shellcheck=0.11.0
  - jq=1.8
  - nginx=1.30.0
  - opa=1.17.0
  - traefik=3.7.1
  - python=3.12
  - pip
  - numpy=2.5
  - onnx=1.21
  - pytorch-cpu=2.10
  - pandas=3.0
  - pyarrow=24
  - scikit-learn=1.9
  - scipy=1.18
