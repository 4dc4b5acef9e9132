name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      # The tests make network namespaces, which takes root.
      - name: Test
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo env "PATH=$PATH" CI=true bash .ci/run
          sudo chown -R "$USER" .
      - name: Build
        run: npx --yes bun@1.5.0 run release --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release

  # Each binary must run on its own platform before any is published.
  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: dist/release
      - if: runner.os != 'Windows'
        run: sh dist/release/install.sh --from dist/release --to dist
      - if: runner.os == 'Windows'
        run: cd dist/release && sha256sum -c SHA256SUMS && tar -xzf baton-windows-x64.tar.gz -C ..
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y bubblewrap && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run a task
        run: |
          dist/baton exec -- git --version | grep "git version"
          dist/baton verify
          dist/baton daemon stop
      - run: npx --yes bun@1.5.0 install --frozen-lockfile --ignore-scripts
      # On Windows, which has no sandbox, the tour checks that a command asks for full access.
      - name: Take the tour
        run: npx --yes bun@1.5.0 test/support/tour.ts dist/baton${{ runner.os == 'Windows' && '.exe' || '' }}
      - name: Test the sandbox
        if: runner.os == 'macOS'
        run: npx --yes bun@1.5.0 test --timeout 60000 ./test/host/sandbox/*.test.ts

  publish:
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" ./* --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
