# The linter and the type checker of the page scripts.
channels:
  - conda-forge
dependencies:
  - biome=2.4.10
  - typescript=5.9.3
