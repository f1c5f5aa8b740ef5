# shellcheck shell=bash
# Timing and printing, for the benchmarks. Sourced, not run.

median() { sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# milliseconds RUNS COMMAND [HYPERFINE-OPTION]...: the median wall time.
milliseconds() {
  hyperfine --shell=none --ignore-failure --warmup 1 --runs "$1" --export-csv times.csv "${@:3}" "$2" >/dev/null 2>&1
  awk -F, 'NR == 2 { printf "%.2f", 1000 * $(NF - 4) }' times.csv
}

heading() { printf '\n%s\n' "$1"; }

# row LABEL OURS BASELINE...
row() {
  printf '  %-52s' "$1"
  printf ' %10s' "${@:2}"
  echo
}
