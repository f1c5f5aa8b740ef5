// `rankstack symbolize --obj`, and the cache of indexes.
#include <fmt/format.h>
#include <unistd.h>

#include <random>

#include "test/support/logs.h"
#include "test/support/open_counter.h"
#include "util/dwarf/elf_file.h"

namespace rankstack::test {
namespace {

std::string every_address_of(const std::string& program) {
  const auto file = dwarf::ElfFile::open(program);
  const auto [start, end] = file ? file->code_extent() : std::pair<uint64_t, uint64_t>();
  std::string addresses;
  for (uint64_t address = start; address < end + 16; ++address) addresses += fmt::format("{:#x}\n", address);
  return addresses;
}

class Addresses : public LogTest {
 protected:
  std::string answers(const std::string& program) {
    sandbox.input = every_address_of(program);
    const Outcome outcome = sandbox.run({"rankstack", "symbolize", "--obj", program});
    EXPECT_EQ(outcome.exit_code(), 0);
    messages = outcome.err;
    return outcome.out;
  }

  // The lines with file, line and column, one string for each address.
  static Words places_in(const std::string& answers) {
    Words places{""};
    bool is_place = false;
    for (const std::string& line : split_lines(answers)) {
      // Without debug information, llvm-symbolizer makes up a file from the symbol table.
      if (is_place) places.back() += line == "crtstuff.c:0:0" ? "??:0:0" : line;
      if (line.empty()) places.emplace_back();
      is_place = !is_place && !line.empty();
    }
    return places;
  }

  std::string messages;
};

TEST_F(Addresses, AgreeWithLlvmSymbolizerAtEveryByte) {
  SKIP_WITHOUT("llvm-symbolizer-19");
  for (const std::string compiler : {"g++", "clang++-19"}) {
    for (const Words& flags : {Words{"-O0", "-gdwarf-4"}, Words{"-O2", "-g"}}) {
      const std::string program = build("neighbours.cc", Mpi::none, flags, compiler);
      const Words ours = places_in(answers(program));
      const Words theirs = places_in(sandbox.run({"llvm-symbolizer-19", "--obj", program}).out);
      ASSERT_EQ(ours.size(), theirs.size());
      const auto [our_place, their_place] = std::ranges::mismatch(ours, theirs);
      EXPECT_EQ(our_place, ours.end()) << compiler << flags[0] << " at " << our_place - ours.begin() << ": "
                                       << *our_place << " and " << *their_place;
    }
  }
}

TEST_F(Addresses, AreAnsweredOneAtATimeInLlvmsFormat) {
  const std::string program = build("traced.cc", Mpi::none, traced_flags);
  const Outcome outcome = sandbox.run({"bash", "-c", R"sh(
      coproc rankstack symbolize --obj "$0"
      address=$(nm "$0" | awk '/halo4pack/ { print $1 }')
      for question in "0x$address" " ${address^^}"$'\r' 0xffffffffffff; do
        echo "$question" >&${COPROC[1]}
        while IFS= read -r line <&${COPROC[0]} && [[ $line ]]; do echo "$line"; done
      done
      echo 'no address' >&${COPROC[1]} && head -n 1 <&${COPROC[0]})sh",
                                       program});
  EXPECT_THAT(outcome.out,
              MatchesRegex("(halo::pack\\(\\)\n/[^\n]*/traced.cc:[0-9]+:[0-9]+\n){2}\\?\\?\n\\?\\?:0:0\nno address\n"));
}

TEST_F(Addresses, HaveSwiftNamesFromAFakeOfItsLibrary) {
  const std::string library = build("library.c", Mpi::none, {"-shared", "-fPIC", "-DFAKE_SWIFT"});
  EXPECT_THAT(answers(library), HasSubstr("\n$s4grid5relaxyyF\n"));
  fs::copy_file(library, sandbox.work / "libswiftDemangle.so");
  sandbox.environment["LD_LIBRARY_PATH"] = sandbox.work;
  EXPECT_THAT(answers(library), HasSubstr("\ndemangled $s4grid5relaxyyF\n"));
}

class Cache : public Addresses {
 protected:
  Cache() { sandbox.set("opal_stacktrace_cache", ""); }

  std::vector<fs::path> entries() const { return {fs::directory_iterator(folder), {}}; }

  std::string program = build("neighbours.cc");
  fs::path folder = sandbox.root / fmt::format("tmp/rankstack-{}", getuid());
};

TEST_F(Cache, IsPrivateAndGivesTheSameAnswers) {
  const std::string uncached = answers(program);
  ASSERT_THAT(entries(), SizeIs(1));
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entries()[0]).permissions(), fs::perms(0600));

  // An index that was not used would be written again.
  fs::create_hard_link(entries()[0], sandbox.work / "first");
  EXPECT_TRUE(answers(program) == uncached);
  EXPECT_EQ(fs::hard_link_count(sandbox.work / "first"), 2);
}

TEST_F(Cache, DamagedOrForeignEntryIsIgnoredAndReplaced) {
  answers(build("traced.cc"));
  const std::string foreign = read_file(entries()[0]);
  fs::remove_all(folder);
  const std::string expected = answers(program);
  const fs::path entry = entries()[0];
  const std::string whole = read_file(entry);

  Words damaged{"", foreign, whole.substr(0, whole.size() / 2), whole + "x"};
  std::mt19937 random(5);
  for (int round = 0; round < 12; ++round) damaged.emplace_back(whole)[random() % whole.size()] ^= 1;
  for (const std::string& contents : damaged) {
    write_file(entry, contents);
    EXPECT_TRUE(answers(program) == expected);
    EXPECT_EQ(fs::file_size(entry), whole.size());
  }
}

TEST_F(Cache, TellsApartBuildsThatWereGivenOneBuildId) {
  const Words flags{"-O2", "-g", "-Wl,--build-id=0x12345678"};
  answers(build("traced.cc", Mpi::none, flags));
  EXPECT_THAT(answers(build("one_rank.cc", Mpi::none, flags)),
              AllOf(HasSubstr("one_rank.cc"), Not(HasSubstr("traced.cc"))));
}

TEST_F(Cache, IsNotKeptWhereOthersCanWrite) {
  fs::create_directory(folder);
  fs::permissions(folder, fs::perms::all);
  EXPECT_THAT(answers(program), HasSubstr("neighbours.cc"));
  EXPECT_THAT(messages, HasSubstr("other users can write there"));
  EXPECT_THAT(entries(), IsEmpty());
}

TEST_F(Cache, StaysWithinItsSizeAndLeavesOtherFiles) {
  sandbox.set("opal_stacktrace_cache_size", "1");
  answers(build("traced.cc"));
  for (const char* name : {"old.rankstack-index", "notes.txt"}) write_file(folder / name, std::string(1020 << 10, 'x'));
  fs::last_write_time(folder / "old.rankstack-index", fs::file_time_type::clock::now() - std::chrono::hours(1));
  answers(program);
  EXPECT_THAT(entries(),
              AllOf(SizeIs(3), Contains(folder / "notes.txt"), Not(Contains(folder / "old.rankstack-index"))));
}

TEST_F(Cache, ManyWritersLeaveOneWholeEntry) {
  write_file(sandbox.work / "addresses", every_address_of(program));
  const Outcome outcome = sandbox.run(
      {"sh", "-c",
       R"(for n in $(seq 12); do rankstack symbolize --obj "$0" <addresses >$n.out & done; wait; cksum *.out | cut -d " " -f 1 | sort -u)",
       program});
  EXPECT_EQ(count(outcome.out, "\n"), 1);
  EXPECT_EQ(outcome.err, "");
  ASSERT_THAT(entries(), SizeIs(1));
  fs::create_hard_link(entries()[0], sandbox.work / "first");
  answers(program);
  EXPECT_EQ(fs::hard_link_count(sandbox.work / "first"), 2);
}

TEST_F(Cache, DyingJobReadsItAndNeverWritesIt) {
  const Words crash{"rankstack", "run", program, "one_shot_handler", "crash"};
  const Words uncached = lines_in(sandbox.run(crash).err, "neighbours.cc");
  EXPECT_FALSE(fs::exists(folder));

  answers(program);
  const OpenCounter opens(entries()[0]);
  EXPECT_THAT(lines_in(sandbox.run(crash).err, "neighbours.cc"), AllOf(uncached, Not(IsEmpty())));
  EXPECT_EQ(opens.count(), 1);
}

TEST_F(LogTest, ThousandReportsReadTheirModuleOnce) {
  run_script(
      "objcopy --only-keep-debug \"$0\" solver.debug && objcopy -g --add-gnu-debuglink=solver.debug \"$0\" solver",
      {build("traced.cc", Mpi::none, traced_flags)});
  const std::string report = sandbox.run({"./solver", "glibc"}).out + std::string(50, '\n');
  const auto count_opens = [&](size_t reports) {
    const OpenCounter opens(sandbox.work / "solver.debug");
    sandbox.input.clear();
    for (size_t copy = 0; copy < reports; ++copy) sandbox.input += report;
    EXPECT_EQ(count(sandbox.run({"rankstack", "symbolize"}).out, traced_lines()[0]), reports);
    return opens.count();
  };
  EXPECT_EQ(count_opens(1000), count_opens(1));
}

}  // namespace
}  // namespace rankstack::test
