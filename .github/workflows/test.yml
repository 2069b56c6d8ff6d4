name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # scripts/test.py installs Chromium, Firefox, nginx and PostgreSQL as root, by their Debian package names.
    container:
      image: python:3.14-bookworm
      options: --shm-size=2g
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - name: Cache the downloaded models
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models-${{ hashFiles('constraints.txt') }}
      - run: python scripts/test.py
