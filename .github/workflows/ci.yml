name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: debian:12
      options: --privileged # one stage runs in a chroot, and the sanitizers fix the address layout
    steps:
      - name: Install git, micromamba and the CUDA toolkit
        run: |
          apt-get update
          apt-get install -y bzip2 ca-certificates curl git
          curl -fsSL https://micro.mamba.pm/api/micromamba/linux-64/latest | tar -xj -C /usr/local bin/micromamba
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb
          apt-get update
          apt-get install -y cuda-minimal-build-13-0 cuda-driver-dev-13-0 libcublas-dev-13-0 libcufft-dev-13-0
          echo /usr/local/cuda/bin >>"$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: .ci/run
