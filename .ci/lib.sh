# What the checks in .ci/steps share. $SCRATCH is a folder that lasts for one run.

# As for releases, so that all checks share one set of compiled packages.
export GOFLAGS=-trimpath

# debian PACKAGE... installs those of Debian's packages that are missing.
debian() {
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# need_gpu installs Mesa's software adapter, and makes a test that would skip
# for want of a GPU fail instead.
need_gpu() {
  debian mesa-vulkan-drivers libvulkan1
  export SUMAC_REQUIRE_GPU=1
}

# need_linters sets $linters to the folder of golangci-lint, ruff and mypy.
need_linters() { linters=$(scripts/lint-env); }

# need_python sets $python to one that has pyarrow, DuckDB, Polars and numpy.
need_python() { python=$(scripts/peers-env); }

# need_sumac sets $sumac to the command, built once in a run.
need_sumac() {
  sumac=$SCRATCH/sumac
  [ -x "$sumac" ] || go build -o "$sumac" ./cmd/sumac
}

# sources PATTERN... lists the project's files that match, committed or not.
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

# modules lists the folder of every Go module.
modules() { sources go.mod '*/go.mod' | xargs -n1 dirname; }

# packages FOLDER... gives go's patterns for the folders and all below them.
packages() { printf './%s/... ' "$@"; }
