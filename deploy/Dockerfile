# The image of a Shuttle worker. It takes the static binary from the build context:
#
#   docker build -f deploy/Dockerfile -t shuttle:0.1.0 .       in an unpacked archive
#   docker build -f deploy/Dockerfile -t shuttle:0.1.0 dist    in a checkout, after "make dist"

FROM alpine:3.22

RUN addgroup -S -g 7460 shuttle \
    && adduser -S -u 7460 -G shuttle -h /var/lib/shuttle shuttle
COPY shuttle /usr/local/bin/shuttle

ENV SHUTTLE_LISTEN=:7460 \
    SHUTTLE_HTTP=:7461 \
    SHUTTLE_SECRET_FILE=/run/secrets/shuttle \
    SHUTTLE_SPILL=/var/lib/shuttle
USER 7460:7460
VOLUME /var/lib/shuttle
EXPOSE 7460 7461
HEALTHCHECK CMD ["shuttle", "status"]

# SIGTERM drains the worker, so give it time: docker run --stop-timeout 900.
ENTRYPOINT ["shuttle"]
CMD ["serve"]
