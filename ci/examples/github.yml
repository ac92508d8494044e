# A job for each cell of your project's matrix.json. Copy this to .github/workflows/, and set the
# repository variables SYCL_OFFLOAD_GIT and SYCL_OFFLOAD_REV to the driver's repository and commit.
name: SYCL
on: [push, pull_request]
permissions:
  contents: read
env:
  # A home cannot be moved, so every job restores it to the same place.
  SYCL_OFFLOAD_HOME: /home/runner/sycl-offload
  SYCL_OFFLOAD_CACHE_DIR: /home/runner/sycl-cache
  REPOSITORY: ${{ vars.SYCL_OFFLOAD_GIT }}
  REVISION: ${{ vars.SYCL_OFFLOAD_REV }}
jobs:
  plan:
    runs-on: ubuntu-24.04
    outputs:
      cells: ${{ steps.cells.outputs.cells }}
    steps:
      - uses: actions/checkout@v4
      - id: home
        uses: actions/cache@v4
        with:
          path: ${{ env.SYCL_OFFLOAD_HOME }}
          key: sycl-offload-${{ env.REVISION }}
      - if: steps.home.outputs.cache-hit != 'true'
        run: |
          cargo install --locked --git "$REPOSITORY" --rev "$REVISION"
          sycl-offload setup --with cuda,rocm
      - id: cells
        run: echo "cells=$("$SYCL_OFFLOAD_HOME/bin/sycl-offload" matrix matrix.json --github)" >> "$GITHUB_OUTPUT"

  cell:
    needs: plan
    name: ${{ matrix.cell }}
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.cells) }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: ${{ env.SYCL_OFFLOAD_HOME }}
          key: sycl-offload-${{ env.REVISION }}
          fail-on-cache-miss: true
      - uses: actions/cache@v4
        with:
          path: ${{ env.SYCL_OFFLOAD_CACHE_DIR }}
          key: sycl-cache-${{ strategy.job-index }}-${{ github.sha }}
          restore-keys: sycl-cache-${{ strategy.job-index }}-
      - env:
          CELL: ${{ matrix.cell }}
        run: |
          "$SYCL_OFFLOAD_HOME/bin/sycl-offload" matrix matrix.json --cell "$CELL" --junit report.xml
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report-${{ strategy.job-index }}
          path: report.xml
