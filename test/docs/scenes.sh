# shellcheck shell=bash
# The shell in which the manual's commands run, and the scenes that run-here.txt names: what a page says that its reader
# has in hand. $tree is the source tree, and $prefix the installed copy. Sourced, not run.
# shellcheck disable=SC2034,SC2154
set -o pipefail
programs=$TMPDIR/programs

open_page() {
  cd "$1" || exit
  export HOME=$PWD/home
  mkdir -p "$HOME/.openmpi"
}

# step SCENE FILE: runs the command in the file, in this shell.
step() {
  "$1" || return
  # shellcheck disable=SC1090
  source "$2" >"$2.output" 2>&1
  echo $? >"$2.status"
}

close_page() {
  local job
  for job in $(jobs -pr); do kill "$job"; done
  wait
}

sources() { cp "$tree"/contrib/examples/{solver.cc,halo.c} .; }

# example COMPILER SOURCE: each is built once.
example() {
  local name=${2%.*}
  [[ -f $programs/$name ]] || (mkdir -p "$programs" && cd "$programs" && sources && "$1" -g -O2 "$2" -o "$name")
  [[ -f $name ]] || cp "$programs/$name" .
}
solver() { example mpicxx solver.cc; }
halo() { example mpicc halo.c; }

plugin() { solver && rankstack enable; }

# A log from a job without rankstack.
stock_log() {
  solver
  mpirun --mca opal_stacktrace_enable false -n 4 ./solver >job.log 2>&1
  offset=$(sed -n 's/.*\[ 1\] .*(+\(0x[0-9a-f]*\)).*/\1/p' job.log)
}

old_log() { mkdir old && (cd old && stock_log) && cp old/job.log old.log; }

solver_moved() { mkdir build cluster && cp solver cluster && mv solver build; }

# record [WRAPPER]...: the files of a job that crashed.
record() {
  solver
  ! mpirun -n 4 rankstack run --mca opal_stacktrace_output file "$@" ./solver
}

# settle COMMAND...: waits until the view that it prints has all ranks of halo where they stay.
settle() {
  until [[ $("$@" 2>/dev/null) == *"ranks 0 and 1 wait behind them"* ]]; do sleep 0.1; done
}

hung() { settle rankstack snapshot $!; }

hung_job() {
  halo
  mpirun -n 4 rankstack run ./halo &
  pid=$!
  hung
}

sleeper() {
  sleep infinity &
  pid=$!
  until [[ $(<"/proc/$pid/stat") == *"(sleep) S"* ]]; do sleep 0.01; done
}

# merged_view LAUNCHER...
merged_view() { rm -rf look && "$@" rankstack snapshot --save look && rankstack report look; }

hung_on_hosts() {
  close_page
  printf '%s slots=2\n' near far >hosts
  export OMPI_MCA_plm_rsh_agent=$REMOTE_SHELL
  mpirun --hostfile hosts -n 4 rankstack run ./halo &
  settle merged_view mpirun --hostfile hosts --pernode
}

hung_in_slurm() {
  halo
  srun -N 2 --ntasks-per-node 2 rankstack run ./halo &
  until id=$(squeue --noheader --states=running --format=%A) && [[ -n $id ]]; do sleep 0.05; done
  settle merged_view srun --overlap --jobid "$id" -N 2 --ntasks-per-node 1
}

component() { cp "$tree"/contrib/component/{Makefile,*.c} .; }

gpu_dump() { cp "$tree/test/device/data/cuda-h100/nested.nvcudmp" .; }

# FAKES of NVIDIA's driver and of CUPTI, and a program that uses them.
fake_gpu() {
  export LD_LIBRARY_PATH=$PWD
  cc -DCUPTI -shared -fPIC "$tree/test/programs/fake_cuda.c" -o libcupti.so
  cc -DDRIVER -shared -fPIC "$tree/test/programs/fake_cuda.c" -o libcuda.so
  cc -O2 -g "$tree/test/programs/gpu_user.c" -L. -lcuda -o gpu_user
}

# port NUMBER STATE PHYSICAL-STATE RATE TIMES-DOWN: one of a MADE-UP sysfs tree, as in test/device/verbs_test.cc.
port() {
  local folder=$SYSFS_PATH/class/infiniband/mlx5_0/ports/$1
  mkdir -p "$folder/counters" "$SYSFS_PATH/class/infiniband_verbs/uverbs0"
  echo mlx5_0 >"$SYSFS_PATH/class/infiniband_verbs/uverbs0/ibdev"
  echo "$2" >"$folder/state"
  echo "$3" >"$folder/phys_state"
  echo "$4" >"$folder/rate"
  echo "$5" >"$folder/counters/link_downed"
  echo InfiniBand >"$folder/link_layer"
  echo 0x12 >"$folder/lid"
}

link_flapped() {
  # await_baseline knows the baseline's process by LD_LIBRARY_PATH.
  export SYSFS_PATH=$PWD/sys LD_LIBRARY_PATH=$HOME
  port 1 '4: ACTIVE' '5: LinkUp' '200 Gb/sec (4X HDR)' 0
  # shellcheck disable=SC2016
  record bash -c 'await_baseline; echo 1 >sys/class/infiniband/mlx5_0/ports/1/counters/link_downed; exec "$0"'
}

port_unplugged() { port 2 '1: DOWN' '2: Polling' '10 Gb/sec (4X SDR)' 1; }
