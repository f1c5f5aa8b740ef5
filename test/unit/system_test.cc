// Reading what the kernel and the launchers say. The cgroup trees and the environments here are made by hand.
#include <unistd.h>

#include "opal/analysis/rank_ranges.h"
#include "opal/node/identity.h"
#include "test/support/reports.h"
#include "util/process/byte_size.h"
#include "util/process/cgroup.h"
#include "util/safe/io.h"
#include "util/safe/mappings.h"
#include "util/safe/text.h"

namespace rankstack::test {
namespace {

TEST(Cgroup, Version2LimitIsFoundAboveTheTaskAndTheCacheDoesNotCount) {
  const fs::path mount = scratch_folder() / "cgroup2";
  write_file(mount / "job/step/task/memory.max", "max\n");
  write_file(mount / "job/memory.max", "1000\n");
  write_file(mount / "job/memory.current", "900\n");
  write_file(mount / "job/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n");
  const auto memory = process::cgroup_memory("0::/job/step/task\n", mount).value_or(process::CgroupMemory());
  EXPECT_EQ(memory.limit, 1000);
  EXPECT_EQ(memory.used, 600);
}

TEST(Cgroup, Version1WithoutALimitHasNone) {
  const fs::path mount = scratch_folder() / "cgroup1";
  write_file(mount / "memory/a/memory.limit_in_bytes", "9223372036854771712\n");
  write_file(mount / "memory/b/memory.limit_in_bytes", "4096\n");
  EXPECT_FALSE(process::cgroup_memory("5:cpu:/b\n4:memory:/a\n0::/\n", mount));
  EXPECT_EQ(process::cgroup_memory("4:memory:/b\n", mount).value_or(process::CgroupMemory()).limit, 4096);
}

node::Identity identity_with(const std::map<std::string, std::string>& variables) {
  Words texts;
  std::vector<char*> pointers;
  texts.reserve(variables.size());
  pointers.reserve(variables.size() + 1);
  for (const auto& [name, value] : variables) {
    pointers.push_back(texts.emplace_back(name).append("=").append(value).data());
  }
  pointers.push_back(nullptr);
  char** real = std::exchange(environ, pointers.data());
  node::Identity identity{};
  node::read_identity(identity, node::Moment::process_start);
  environ = real;
  return identity;
}

TEST(Identity, ComesFromTheInnermostLauncher) {
  std::map<std::string, std::string> variables{{"SLURM_PROCID", "0"}, {"SLURM_JOB_ID", "77"}};
  EXPECT_EQ(identity_with(variables).rank, -1) << "a batch script is no rank";

  variables.insert({{"SLURM_STEP_ID", "2"}, {"SLURM_STEP_NUM_TASKS", "8"}});
  variables["SLURM_PROCID"] = "5";
  const node::Identity step = identity_with(variables);
  EXPECT_EQ(std::tuple(step.rank, step.size, std::string(step.job.data())), std::tuple(5, 8, "77.2"));

  variables.insert({{"OMPI_COMM_WORLD_RANK", "30"}, {"OMPI_COMM_WORLD_SIZE", "64"}, {"PMIX_NAMESPACE", "../a b@1"}});
  const node::Identity inner = identity_with(variables);
  EXPECT_EQ(std::tuple(inner.rank, inner.size, std::string(inner.job.data())), std::tuple(30, 64, "..-a-b@1"));
}

TEST(Mappings, KeepSpacesInPathsAndKnowWhereEachFileStarts) {
  write_file(scratch_folder() / "maps",
             "1000-2000 r--p 00000000 fe:00 42     /my libs/a.so (deleted)\n"
             "2000-3000 r-xp 00001000 fe:00 42     /my libs/a.so (deleted)\n"
             "3000-4000 rwxp 00000000 00:00 0 \n");
  std::vector<std::tuple<std::string, bool, uint64_t>> seen;
  safe::for_each_mapping(safe::open_file((scratch_folder() / "maps").c_str()).get(),
                         [&](const safe::Mapping& mapping, std::string_view path) {
                           seen.emplace_back(path, mapping.executable, mapping.file_start);
                         });
  EXPECT_EQ(seen, (decltype(seen){{"/my libs/a.so", false, 0x1000}, {"/my libs/a.so", true, 0x1000}, {"", true, 0}}));
}

TEST(Pieces, AreTheSameWhereverTheBufferEndsAndALongOneIsCut) {
  write_file(scratch_folder() / "lines", "ab\n\ncdef\n0123456789abcdefghijklmnopqrstuvwxyz\ng");
  for (size_t size = 5; size < 20; ++size) {
    std::vector<char> buffer(size);
    Words pieces;
    safe::for_each_piece(safe::open_file((scratch_folder() / "lines").c_str()).get(), '\n', buffer,
                         [&](std::string_view piece) { pieces.emplace_back(piece); });
    EXPECT_THAT(pieces, ElementsAre("ab", "", "cdef", std::string("0123456789abcdefghij", size), "g"));
  }
}

TEST(Text, EscapesControlCharactersAndKeepsUtf8) {
  EXPECT_EQ(safe::Message(safe::Escaped{"a\n\033[1m \xc2\x9b \x9b größe €"}).view(),
            R"(a\x0a\x1b[1m \xc2\x9b \x9b größe €)");
}

TEST(Text, DropsWhatDoesNotFit) {
  const safe::FixedText<8> text(safe::Padded{42, 5, '0'}, safe::Hex{255});
  EXPECT_STREQ(text.c_str(), "000420x");
  EXPECT_TRUE(text.overflowed());
}

TEST(Text, HasRankRangesAndSizes) {
  EXPECT_EQ(analysis::format_ranges({3, 0, 1, 7, 9, 8}), "0-1,3,7-9");
  EXPECT_EQ(process::format_size((8 << 20) - 4096), "8.0 MiB");
  EXPECT_EQ(process::format_size((1 << 30) - 1), "1.0 GiB");
}

}  // namespace
}  // namespace rankstack::test
