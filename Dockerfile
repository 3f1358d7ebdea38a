FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION"

FROM node:20-bookworm-slim
# bubblewrap and socat give Claude Code its sandbox, git serves teams, and
# tini reaps what a turn leaves behind.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git ripgrep socat tini \
    && rm -rf /var/lib/apt/lists/*
COPY scripts/install-hosts /opt/agenticmail/scripts/
RUN /opt/agenticmail/scripts/install-hosts codex claude && npm cache clean --force
COPY --from=build /src/bin/agenticmail* /usr/local/bin/
RUN useradd --uid 10001 --create-home --home-dir /data agenticmail

USER 10001
# One volume holds the store, the workspaces, and both hosts' sessions and sign-ins.
ENV HOME=/data PATH=/opt/agenticmail/.tools/node_modules/.bin:$PATH DISABLE_AUTOUPDATER=1
VOLUME /data
WORKDIR /data
HEALTHCHECK --interval=30s --timeout=15s --start-period=30s CMD ["agenticmail", "status"]
ENTRYPOINT ["tini", "--", "agenticmail"]
CMD ["serve"]
