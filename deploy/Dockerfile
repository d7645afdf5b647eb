# Build from the top of the repository: docker build --file deploy/Dockerfile --tag stillyou .
ARG PYTHON_IMAGE=python:3.12-slim-bookworm
ARG RUST_IMAGE=rust:1.95-bookworm

# Microsoft's wheel holds the shared library, which needs no Python.
FROM ${PYTHON_IMAGE} AS wheel
RUN pip install --no-cache-dir --no-deps --target /wheel onnxruntime==1.32.0

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
RUN CARGO_PROFILE_RELEASE_STRIP=symbols cargo build --locked --release --package stillyou --bins --examples
COPY --from=wheel /wheel/onnxruntime /onnxruntime
RUN deploy/root-filesystem.sh target/release/stillyou /onnxruntime /root-filesystem

# No shell and no package manager: the binary, ONNX Runtime, and the libraries that those two load.
FROM scratch AS base
COPY --from=build /root-filesystem /
ENV PATH=/usr/local/bin
USER 65532:65532

FROM base AS sample-app
COPY --from=build /source/target/release/examples/sample-app /usr/local/bin/
ENTRYPOINT ["sample-app"]

FROM base AS stillyou
COPY --from=build /source/target/release/stillyou /usr/local/bin/
ENV ORT_DISABLE_TELEMETRY=1 STILLYOU_ONNX_RUNTIME=/usr/local/lib/libonnxruntime.so
EXPOSE 50051 50052
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["stillyou", "health"]
ENTRYPOINT ["stillyou"]
CMD ["serve"]
