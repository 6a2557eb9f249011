#!/usr/bin/env bash
# The work of action.yml, which says what VERSION, ARCHIVE and REPOSITORY hold. It must run in macOS's bash 3.2.
set -euo pipefail

fail() {
  echo "::error title=Terrane was not installed::$1"
  exit 1
}

# Windows gives paths with backslashes, and wants them back so.
as_unix_path() {
  if [[ $RUNNER_OS == Windows ]]; then cygpath --unix "$1"; else echo "$1"; fi
}
as_runner_path() {
  if [[ $RUNNER_OS == Windows ]]; then cygpath --windows "$1"; else echo "$1"; fi
}

sha256_of_input() {
  if [[ $RUNNER_OS == macOS ]]; then shasum -a 256; else sha256sum; fi | cut -d ' ' -f 1
}

download() {
  local version=${VERSION#v} tag=()
  if [[ -z $version ]]; then
    version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$(as_unix_path "$GITHUB_ACTION_PATH")/../../../Cargo.toml")
  fi
  if [[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
    tag=("v$version")
  elif [[ $version != latest ]]; then
    fail "The input 'version' must be a release such as 0.1.0, or 'latest'."
  fi
  command -v gh >/dev/null || fail "The runner lacks gh, which downloads releases. Install it, or give 'archive'."
  gh release download ${tag[@]+"${tag[@]}"} --repo "$GITHUB_SERVER_URL/$REPOSITORY" --dir "$work" \
    --pattern "terrane_*_$platform$ending" --pattern 'terrane_*_SHA256SUMS' ||
    fail "The release '$version' of $REPOSITORY could not be downloaded. Check the inputs 'version' and 'token'."
}

verify() {
  local checksums expected
  checksums=$(dirname "$archive")/terrane_${version}_SHA256SUMS
  [[ -f $checksums ]] || fail "$checksums is missing. It belongs beside the archive."
  expected=$(awk -v file="$name$ending" '$2 == file { print $1 }' "$checksums")
  [[ -n $expected ]] || fail "$checksums does not list $name$ending."
  [[ $(sha256_of_input <"$archive") == "$expected" ]] || fail "$name$ending does not match its checksum. Get it again."
}

ending=.tar.gz
case $RUNNER_OS/$RUNNER_ARCH in
  Linux/X64) platform=linux_amd64 ;;
  Linux/ARM64) platform=linux_arm64 ;;
  macOS/X64) platform=darwin_amd64 ;;
  macOS/ARM64) platform=darwin_arm64 ;;
  Windows/X64) platform=windows_amd64 ending=.zip ;;
  *) fail "There is no package for $RUNNER_OS on $RUNNER_ARCH. Build Terrane with cargo." ;;
esac

work=$(mktemp -d "$(as_unix_path "$RUNNER_TEMP")/terrane.XXXXXX")
if [[ -z $ARCHIVE ]]; then
  download
  archives=("$work"/terrane_*_"$platform$ending")
  archive=${archives[0]}
  [[ -f $archive ]] || fail "The release has no archive for $platform."
else
  [[ -z $VERSION ]] || fail "Give the input 'version' or 'archive', not both."
  archive=$(as_unix_path "$ARCHIVE")
  [[ -f $archive ]] || fail "The input 'archive' names no file: $ARCHIVE"
fi

name=$(basename "$archive" "$ending")
[[ $name =~ ^terrane_([0-9.]+)_$platform$ ]] || fail "This runner needs terrane_VERSION_$platform$ending, not $archive."
version=${BASH_REMATCH[1]}
verify

if [[ $ending == .zip ]]; then
  unzip -q "$archive" -d "$work"
else
  tar -xzf - -C "$work" <"$archive"
fi
"$work/$name/terrane" version
as_runner_path "$work/$name" >>"$GITHUB_PATH"
echo "version=$version" >>"$GITHUB_OUTPUT"
