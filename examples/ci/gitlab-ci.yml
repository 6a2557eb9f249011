# Plans the roots that a change touches, a job for each, and applies those very plans on the default branch.
#
# Copy this to .gitlab-ci.yml, and per-root.sh and gitlab-jobs.jq to ci/. The runners need terrane, git, jq and the
# cloud's credentials, and the roots need a remote backend. Saved plans hold secrets, so keep the artifacts private.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

roots:
  stage: build
  variables:
    GIT_DEPTH: "0"
  script:
    # The default branch takes every root, so that a run which failed or was skipped leaves nothing behind.
    - base=$CI_MERGE_REQUEST_DIFF_BASE_SHA
    - terrane roots ${base:+"-changed=$base"} -json > roots.json
    - jq --arg base "$base" -f ci/gitlab-jobs.jq roots.json > jobs.yml
  artifacts:
    paths: [roots.json, jobs.yml]

terrane:
  stage: deploy
  variables:
    PARENT_PIPELINE_ID: $CI_PIPELINE_ID
    TF_IN_AUTOMATION: "1"
  trigger:
    include:
      - artifact: jobs.yml
        job: roots
    strategy: depend
