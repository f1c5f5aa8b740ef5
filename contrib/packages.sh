# shellcheck shell=bash
# The Debian packages that each script needs, and a way to install those that are missing. Sourced, not run.
# shellcheck disable=SC2034

build_packages=(g++ make autoconf automake pkgconf libdw-dev libdeflate-dev libzstd-dev libunwind-dev libfmt-dev
  nlohmann-json3-dev libcli11-dev libre2-dev libiberty-dev libibverbs-dev libhwloc-dev)
example_packages=(openmpi-bin libopenmpi-dev)
test_build_packages=(libgtest-dev libgmock-dev ccache)
test_packages=(mpich libmpich-dev gfortran clang-19 lld-19 libclang-rt-19-dev dwz gdb
  python3 default-jdk-headless llvm-19 time iproute2 debuginfod libgoogle-glog-dev
  slurmctld slurmd slurm-client munge chromium graphviz python3-jsonschema python3-mpi4py python3-rados hwloc-nox
  qemu-system-x86 busybox-static kmod ibverbs-providers ibverbs-utils
  strace cmake man-db bash-completion environment-modules)
release_packages=(debhelper git)
lint_packages=(clang-format-19 clang-tidy-22 shellcheck pyflakes3 mypy git)

install_packages() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these packages are needed: $*" >&2
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  # One unreachable repository fails the update, though the packages may be in another.
  "${apt[@]}" update 2>/dev/null || true
  if ! "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null; then
    printf 'Cannot install packages. Ask an administrator to run:\n  apt-get install %s\n' "${missing[*]}" >&2
    return 1
  fi
}
