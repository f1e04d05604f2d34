# Add to .gitlab-ci.yml.
scorecard:
  image: ghcr.io/OWNER/scorecard-tools:latest # Published by a release. Until then, build and push it yourself.
  variables:
    GIT_DEPTH: "0" # Every commit of a merge request is scanned for secrets.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: scorecard-$CI_COMMIT_REF_SLUG
    fallback_keys: [scorecard-$CI_DEFAULT_BRANCH]
    paths: [.sc/cache]
    when: always
  before_script:
    - pip install -e ".[test]" # Or npm ci, composer install, ...
  script:
    # A merge request is compared with its base. The default branch is judged whole.
    # A merged-results pipeline has merged the target branch in, and only there is that branch's SHA set.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - sc analyze ${base:+--diff "$base"} --format gitlab --out gl-code-quality.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality.json
