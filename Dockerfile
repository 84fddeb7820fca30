# The same image that `./build.sh image` writes with no container daemon.
FROM debian:bookworm AS build
COPY . /src
RUN /src/build.sh image

FROM scratch
COPY --from=build /src/build/image/root /
LABEL org.opencontainers.image.title=kubectl-autoscale org.opencontainers.image.licenses=Apache-2.0
USER 65532:65532
ENTRYPOINT ["/kubectl-autoscale"]
CMD ["run"]
