#!/bin/sh
# Runs Maven: the version pinned in .mvn/maven-version when MVNW_REPOURL names a Maven repository to
# download it from, and otherwise the mvn on PATH.
set -eu
version=$(cat "$(dirname "$0")/.mvn/maven-version")

if [ -z "${MVNW_REPOURL:-}" ]; then
  command -v mvn >/dev/null 2>&1 && exec mvn "$@"
  echo "Cannot find Maven: put mvn on PATH, or set MVNW_REPOURL to a Maven repository to download $version from." >&2
  exit 1
fi

cache=${MAVEN_USER_HOME:-$HOME/.m2}/wrapper
if [ ! -x "$cache/apache-maven-$version/bin/mvn" ]; then
  mkdir -p "$cache"
  download=$(mktemp -d "$cache/download.XXXXXX")
  trap 'rm -rf "$download"' EXIT
  curl -fsSL -o "$download/maven.tar.gz" \
    "${MVNW_REPOURL%/}/org/apache/maven/apache-maven/$version/apache-maven-$version-bin.tar.gz" || {
    echo "Cannot download Maven $version: check MVNW_REPOURL, or unset it to use the mvn on PATH." >&2
    exit 1
  }
  tar -xzf "$download/maven.tar.gz" -C "$download"
  mv "$download/apache-maven-$version" "$cache/"
  rm -rf "$download"
fi
exec "$cache/apache-maven-$version/bin/mvn" "$@"
