# What .ci/kotlin needs, in a prefix of its own.
channels:
  - conda-forge
dependencies:
  - kotlin=2.3.20
  - ktlint=1.8.0
  - openjdk=21
