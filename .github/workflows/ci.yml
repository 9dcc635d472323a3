name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: Debian 12, ${{ matrix.architecture }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        include:
          - { architecture: x86-64, runner: ubuntu-24.04 }
          - { architecture: aarch64, runner: ubuntu-24.04-arm }
    container:
      image: debian:12
      # Chromium and Ray need shared memory. The sanitizers need ptrace and personality.
      options: --init --shm-size=2g --cap-add=SYS_PTRACE --security-opt=seccomp=unconfined
      volumes:
        - /usr/local/lib/android:/unused/android
        - /usr/share/dotnet:/unused/dotnet
        - /usr/local/.ghcup:/unused/ghcup
    env:
      # ccache's objects, and the files that have passed clang-tidy.
      XDG_CACHE_HOME: /var/cache/ci
      CCACHE_DIR: /var/cache/ci/ccache
      CCACHE_MAXSIZE: 2G
      # PyTorch's wheels are too large to keep.
      PIP_NO_CACHE_DIR: "1"
    steps:
      - name: Make room
        # A runner promises 14 GB of disk, and the packages and the build take about that.
        run: |
          find /unused -mindepth 2 -delete
          df -h .
      - name: Install what the actions use
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates git zstd
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: restore
        uses: actions/cache/restore@v4
        with:
          path: |
            /var/cache/ci/ccache
            /var/cache/ci/tenon/clang-tidy
          key: ${{ matrix.architecture }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ matrix.architecture }}-
      - name: Run the checks
        # One compiler for each processor. Ninja would start two more, and each can take gigabytes.
        run: |
          git config --global --add safe.directory "$PWD"
          CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) .ci/run
      - name: Keep the caches, after a failure too
        if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: |
            /var/cache/ci/ccache
            /var/cache/ci/tenon/clang-tidy
          key: ${{ steps.restore.outputs.cache-primary-key }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: junit-${{ matrix.architecture }}
          path: build/junit.xml
          if-no-files-found: ignore
