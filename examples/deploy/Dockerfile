# CI does not build this image. From the top of the checkout:
#
#   docker build -f examples/deploy/Dockerfile -t payhook .
#   docker run -v payhook:/data -p 127.0.0.1:8470:8470 --stop-timeout 60 payhook

FROM golang:1.26 AS build
ARG VERSION=dev
WORKDIR /src
COPY go.mod go.sum ./
COPY internal internal
RUN CGO_ENABLED=0 go build -trimpath \
      -ldflags "-s -w -X terraform-provider-payhook/internal/api.Release=$VERSION" \
      -o /image/payhook ./internal/cmd/payhook \
 && install -d -m 0700 -o 65532 -g 65532 /image/data \
 && install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image /
USER 65532:65532
ENV PAYHOOK_DATA=/data PAYHOOK_LISTEN=0.0.0.0:8470
VOLUME /data
EXPOSE 8470
ENTRYPOINT ["/payhook"]
CMD ["serve"]
