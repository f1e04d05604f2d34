# The image with every toolchain. It adds them to the Action's: `docker build -t scorecard .` comes first.
ARG SCORECARD_IMAGE=scorecard
ARG GO_IMAGE=docker.io/library/golang:1-trixie
ARG GOLANGCI_IMAGE=docker.io/golangci/golangci-lint:latest
ARG RUST_IMAGE=docker.io/library/rust:1-slim-trixie
ARG GRADLE_IMAGE=docker.io/library/gradle:9-jdk21
ARG DOTNET_IMAGE=mcr.microsoft.com/dotnet/sdk:10.0

FROM ${GO_IMAGE} AS go
FROM ${GOLANGCI_IMAGE} AS golangci
FROM ${GRADLE_IMAGE} AS gradle
FROM ${DOTNET_IMAGE} AS dotnet
FROM ${RUST_IMAGE} AS rust
# Any uid may then install the toolchain that a project pins.
RUN set -eu; \
    rustup component add clippy llvm-tools; \
    cargo install --locked cargo-llvm-cov; \
    rm -rf /usr/local/cargo/registry; \
    chmod -R a+w /usr/local/rustup

FROM ${SCORECARD_IMAGE}
ARG DEBIAN_FRONTEND=noninteractive
# Debian 12 has no kcov. The bash pack then measures with Bash's own trace.
RUN set -eu; \
    mkdir -p /usr/share/man/man1; \
    apt-get update -qq; \
    apt-get install -qq --no-install-recommends \
        autoconf automake build-essential clang-tidy cmake libtool ninja-build pkg-config python3-dev \
        default-jdk-headless maven \
        composer php-cli php-curl php-mbstring php-pcov php-xml php-zip phpunit unzip \
        bats curl libicu-dev openssh-client $(apt-cache pkgnames kcov) >/dev/null; \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    npm install --global --force --silent --prefix /usr/local pnpm@10 yarn@1; \
    rm -rf /root/.npm; \
    install -d -m 1777 /home/scorecard
COPY --from=go /usr/local/go /usr/local/go
COPY --from=golangci /usr/bin/golangci-lint /usr/local/bin/
COPY --from=gradle /opt/gradle /opt/gradle
COPY --from=dotnet /usr/share/dotnet /usr/share/dotnet
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo/bin /usr/local/cargo/bin
# A uid with no entry in /etc/passwd gets its name and a writable home from here.
ENV HOME=/home/scorecard \
    USER=scorecard \
    PATH=/usr/local/cargo/bin:/usr/local/go/bin:/opt/gradle/bin:/usr/share/dotnet:$PATH \
    RUSTUP_HOME=/usr/local/rustup \
    JAVA_HOME=/usr/lib/jvm/default-java \
    GOTOOLCHAIN=auto \
    DOTNET_ROOT=/usr/share/dotnet \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 \
    DOTNET_NOLOGO=1
WORKDIR /project
# No entry point: other CIs start a shell in the image.
ENTRYPOINT []
CMD ["sc", "analyze"]
