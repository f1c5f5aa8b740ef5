"""The Spack recipe. It builds the git checkout that it lies in."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, variant, version, which
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Rankstack(AutotoolsPackage):
    """Tells which rank of an MPI job failed, at which line, why, and where the others were."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("hwloc", default=True, description="Report how ranks are bound")
    variant("verbs", default=True, description="Report the state of InfiniBand and RoCE ports")
    variant("libunwind", default=False, description="Offer libunwind as an unwinder")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", msg="rankstack runs on x86-64 and AArch64")
    conflicts("+libunwind", when="target=aarch64:")
    conflicts("%gcc@:11", msg="rankstack needs C++20")

    for tool in ("c", "cxx", "autoconf", "automake@1.16:", "pkgconfig", "cli11@2.1:", "nlohmann-json@3.9:"):
        depends_on(tool, type="build")
    for library in ("elfutils@0.175:", "libdeflate", "zstd", "fmt@9:", "re2 +shared", "libiberty@2.38: +pic"):
        depends_on(library)
    depends_on("hwloc@2:", when="+hwloc")
    depends_on("rdma-core", when="+verbs")
    depends_on("libunwind@1.3:", when="+libunwind")

    def autoreconf(self, spec: object, prefix: object) -> None:
        which("sh", required=True)("autogen.sh")

    def configure_args(self) -> list[str]:
        return [option for name in ("hwloc", "verbs", "libunwind") for option in self.with_or_without(name)]
