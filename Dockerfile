FROM rust:1.100-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release -p dlqw-cli -p dlqw-server -p dlqw-worker -p dlqw-lab \
        --bin dlqw --bin dlqw-server --bin dlqw-worker --bin shop \
    && mkdir /built && cd target/release && cp dlqw dlqw-server dlqw-worker shop /built

FROM debian:trixie-slim AS base
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home dlqw
COPY --from=build /built/dlqw /built/dlqw-server /built/dlqw-worker /usr/local/bin/
COPY deploy/make-secrets /usr/local/bin/
USER 10001

FROM base AS demo
COPY --from=build /built/shop /usr/local/bin/
COPY deploy/demo/connect /usr/local/bin/
CMD ["shop"]

FROM base AS workbench
ENV DLQW_LISTEN=0.0.0.0:8080 DLQW_WORKER_LISTEN=0.0.0.0:8081
EXPOSE 8080 8081
CMD ["dlqw-server"]
