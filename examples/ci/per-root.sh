#!/usr/bin/env bash
# What each job of the pipelines for many roots does. It reads roots.json, from `terrane roots -json`.
#
#   per-root.sh plan ROOT   plans one root against the saved plans of those that it reads
#   per-root.sh apply       applies every saved plan, wave by wave
set -euo pipefail

# A root's name may hold slashes and spaces.
plan_of() {
  echo "plans/$(printf %s "$1" | sha256sum | cut -c1-16).plan"
}

plan() {
  local root=$1 read reads upstreams=()
  # shellcheck disable=SC2016 # These are jq's variables.
  local earlier='(.roots[] | select(.name == $root)) as $own | .roots[] | select(.wave < $own.wave) | .name
    | select(IN($own.reads[]))'
  mapfile -t reads < <(jq -r --arg root "$root" "$earlier" roots.json)
  for read in "${reads[@]}"; do
    upstreams+=("-upstream=$(plan_of "$read")")
  done
  mkdir -p plans
  terrane init -root="$root"
  terrane plan -root="$root" "${upstreams[@]}" -out="$(plan_of "$root")"
}

apply() {
  local root roots
  mapfile -t roots < <(jq -r '.waves[][]' roots.json)
  for root in "${roots[@]}"; do
    terrane init -root="$root"
    terrane apply "$(plan_of "$root")"
  done
}

case ${1-} in
plan) plan "$2" ;;
apply) apply ;;
*)
  echo "Usage: $0 plan ROOT | apply" >&2
  exit 1
  ;;
esac
