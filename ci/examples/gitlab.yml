# One job for all cells of your project's matrix.json. Copy this into .gitlab-ci.yml, and set the
# CI/CD variables SYCL_OFFLOAD_GIT and SYCL_OFFLOAD_REV to the driver's repository and commit.
sycl:
  image: rust:1-bookworm
  variables:
    # GitLab caches only what is inside the project's folder.
    SYCL_OFFLOAD_HOME: $CI_PROJECT_DIR/.sycl/home
    SYCL_OFFLOAD_CACHE_DIR: $CI_PROJECT_DIR/.sycl/cache
  cache:
    - key: sycl-offload-$SYCL_OFFLOAD_REV
      paths: [.sycl/home]
    - key: sycl-cache-$CI_COMMIT_REF_SLUG
      paths: [.sycl/cache]
  before_script:
    - apt-get update && apt-get install -y cmake
    - export PATH="$SYCL_OFFLOAD_HOME/bin:$PATH"
    - command -v sycl-offload || cargo install --locked --git "$SYCL_OFFLOAD_GIT" --rev "$SYCL_OFFLOAD_REV"
  script:
    - sycl-offload matrix matrix.json --junit report.xml
  artifacts:
    when: always
    reports:
      junit: report.xml
