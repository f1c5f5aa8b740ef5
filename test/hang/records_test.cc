// The verdict on a hang from records that no test could bring about. All are generated.
#include "test/support/generated.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

constexpr record::Event running{record::Fate::running};

class HangRecords : public testing::Test {
 protected:
  View view_of(const std::string& lines) {
    write_file(sandbox.work / "stacktrace-generated.n.jsonl", lines);
    return view_from(sandbox);
  }

  Sandbox sandbox;
};

TEST_F(HangRecords, OfALargeRingOrBarrierAreJudged) {
  constexpr int size = 12'800;
  for (const bool is_ring : {true, false}) {
    std::string lines;
    for (int first = 0; first < size; first += 128) {
      GeneratedRecord node("n" + std::to_string(first), size, 9000);
      // The last rank of the barrier's job waits for rank 0 instead.
      node.add(first, first + 126, running, 9000).waiting(is_ring);
      lines += node.add(first + 127, first + 127, running, 9000).waiting(is_ring || first + 128 == size).line();
    }
    EXPECT_EQ(view_of(lines).verdict, is_ring ? "deadlock 0-12799" : "deadlock 0,12799");
  }
}

TEST_F(HangRecords, OfWaitsThatNeverOverlappedProveNothing) {
  const auto node = [](int rank, int at) {
    return GeneratedRecord("n" + std::to_string(rank), 2, at).add(rank, rank, running, at).waiting(true).line();
  };
  EXPECT_EQ(view_of(node(0, 9000) + node(1, 12'000)).verdict, "deadlock 0-1");
  EXPECT_EQ(view_of(node(0, 9000) + node(1, 15'000)).verdict, "waiting 0-1");
}

TEST_F(HangRecords, WithDamagedCallsCostOnlyTheirLine) {
  std::string line = GeneratedRecord("n0", 2, 9000).add(0, 1, running, 9000).waiting(true).line();
  const std::string good = line;
  line.replace(line.find("\"calls\""), 7, R"("traffic":[[1]],"calls")");
  const View view = view_of(line + good);
  EXPECT_EQ(view.verdict, "deadlock 0-1");
  EXPECT_THAT(view.outcome.err, HasSubstr("line 1"));
}

}  // namespace
}  // namespace rankstack::test
