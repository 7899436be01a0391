# The host, the agent, the shop and the three tools, in one image.
FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-wasip2
WORKDIR /src
COPY . .
# The two caches outlive a build, so a source change recompiles no dependency.
RUN --mount=type=cache,id=belljar-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=belljar-target,target=/src/target,sharing=locked \
    cargo build --release --locked --workspace --bins \
    && cargo build --profile guest --locked --target wasm32-wasip2 \
        -p get_service_status -p query_metrics -p search_runbooks \
    && install -D -t /out/bin \
        target/release/belljar target/release/sre-copilot target/release/belljar-demo \
    && install -D -m 644 -t /out/tools target/wasm32-wasip2/guest/*.wasm \
        tools/get_service_status.toml tools/query_metrics.toml tools/search_runbooks.toml

FROM debian:bookworm-slim
# curl runs the health checks and `make smoke`.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home belljar \
    && install -d -o belljar -g belljar /var/cache/belljar \
    && install -d -o belljar -g belljar -m 700 /var/lib/belljar
COPY --from=build /out/bin /usr/local/bin
COPY --from=build /out/tools /app/tools
COPY demo/runbooks /app/demo/runbooks
ENV BELLJAR_CACHE_DIR=/var/cache/belljar BELLJAR_STATE_DIR=/var/lib/belljar
WORKDIR /app
USER 10001:10001
CMD ["belljar", "serve", "/app/tools"]
