# shellcheck shell=bash
# What the benchmarks share: a folder and a HOME to work in, timing and printing. Sourced with BINDIR as $1.

# shellcheck disable=SC2034
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
export PATH=$1:$PATH HOME=$work TMPDIR=$work OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_TLS=self,posix
export OMPI_MCA_btl=self,vader OMPI_MCA_pml=ob1 OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_odls_base_sigkill_timeout=0
unset DEBUGINFOD_URLS
agent=$(rankstack run printenv LD_PRELOAD)
export PKG_CONFIG_PATH=${agent%/*}/pkgconfig

median() { sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# milliseconds RUNS COMMAND [HYPERFINE-OPTION]...: the median wall time.
milliseconds() {
  hyperfine --shell=none --ignore-failure --warmup $(($1 > 1)) --runs "$1" --export-csv times.csv "${@:3}" "$2" >/dev/null 2>&1
  awk -F, 'NR == 2 { printf "%.2f", 1000 * $(NF - 4) }' times.csv
}

# megabytes COMMAND...: the peak resident memory of the command, or of the largest process that it waits for.
megabytes() {
  command time -q -f %M -o peak "$@" >/dev/null 2>&1 || true
  awk '{ printf "%d", $1 / 1024 }' peak
}

heading() { printf '\n%s\n' "$1"; }

# row LABEL OURS BASELINE...
row() {
  printf '  %-52s' "$1"
  printf ' %10s' "${@:2}"
  echo
}

# copy_record RECORD NODES FOLDER: generates the records of a job with 128 ranks on each node. Rank 0 is the first
# process of a real record, and the rest are copies of its others.
copy_record() {
  jq -c --argjson nodes "$2" '. as $real | (.processes | length - 1) as $others | range($nodes) as $node | $real
    | .host = "n\($node)" | .size = 128 * $nodes
    | .processes = [range(128) as $index | $real.processes[if $node + $index == 0 then 0 else 1 + $index % $others end]
                    | .rank = 128 * $node + $index | .pid = 1000 + $index]' "$1" |
    split -l 1 -a 4 --additional-suffix=.jsonl - "$3/stacktrace-1."
}
