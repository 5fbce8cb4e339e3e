# An image that holds only reprise and the certificates that it needs to download traces.
ARG GO_IMAGE=golang:1.26
FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum main.go ./
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w" -o /reprise . && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /reprise /usr/local/bin/reprise
COPY --from=build --chown=65532:65532 /empty /results
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
ENV HOME=/results
WORKDIR /results
ENTRYPOINT ["/usr/local/bin/reprise"]
