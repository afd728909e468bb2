FROM node:26-trixie-slim AS build
WORKDIR /source
COPY . .
# Installing also builds: dist/ then holds every program, with its libraries bundled.
RUN npm ci --include=dev

FROM node:26-trixie-slim
# Java runs task jars. Add what your own tasks need in an image built on this one.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates openjdk-25-jre-headless procps \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/package.json /opt/millrace/
COPY --from=build /source/dist /opt/millrace/dist
RUN chmod +x /opt/millrace/dist/millrace.js \
  && ln -s /opt/millrace/dist/millrace.js /usr/local/bin/millrace \
  && install -d -o node -g node -m 700 /var/lib/millrace
USER node
ENV MILLRACE_DATA_DIR=/var/lib/millrace MILLRACE_HOST=0.0.0.0
VOLUME /var/lib/millrace
EXPOSE 9393
ENTRYPOINT ["millrace"]
CMD ["--help"]
