// Which event of several nodes the verdict is about. The records are generated.
#include "test/support/generated.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

using enum record::Fate;
using Node = GeneratedRecord;

constexpr record::Event killed_with_node{.fate = lost, .is_with_whole_node = true};
constexpr record::Event broken_connection{.fate = abort, .is_fatal_error = true, .is_consequence = true};

View view_of(const std::vector<Node>& nodes) {
  Sandbox sandbox;
  for (const Node& node : nodes) sandbox.input += node.line();
  return view_from(sandbox, {"rankstack", "report", "-"});
}

TEST(Verdict, IgnoresAVictimEvenIfItsClockRunsBehind) {
  const View view = view_of(
      {Node("a", 2, 9000).add(0, 0, {lost}, 8900), Node("b", 2, 1000).add(1, 1, broken_connection, 900, {"main"})});
  EXPECT_EQ(view.verdict, "lost 0");
}

TEST(Verdict, IsAboutABrokenConnectionIfThereIsNothingElse) {
  const View view = view_of({Node("b", 2, 1000).add(1, 1, broken_connection, 900, {"main"})});
  EXPECT_EQ(view.verdict, "abort 1");
  EXPECT_THAT(view.summary,
              AllOf(HasSubstr("another has died or cannot be reached"), HasSubstr("Rank 0 was not captured")));
}

TEST(Verdict, AllowsForAClockThatPutsTheTeardownFirst) {
  for (const record::Event& teardown : {record::Event{terminated}, killed_with_node}) {
    EXPECT_EQ(
        view_of({Node("a", 2, 1100).add(0, 0, {crash}, 1000, {"main"}), Node("b", 2, 900).add(1, 1, teardown, 800)})
            .verdict,
        "crash 0");
  }
}

TEST(Verdict, TakesInCrashesThatCannotHaveFollowedFromTheFirst) {
  const View view = view_of({Node("a", 4, 1100).add(0, 0, {crash}, 1000, {"main", "first"}),
                             Node("b", 4, 1150).add(1, 1, {crash}, 1050, {"main", "meanwhile"}),
                             Node("c", 4, 1500).add(2, 2, {crash}, 1400, {"main", "first"}),
                             Node("d", 4, 1500).add(3, 3, {crash}, 1400, {"main", "afterwards"})});
  EXPECT_EQ(view.verdict, "crash 0-2");
  EXPECT_THAT(view.groups, ElementsAre(HasSubstr("meanwhile"), HasSubstr("first"), HasSubstr("afterwards")));
}

TEST(Verdict, TellsALostRankFromANodeWithoutARecord) {
  const View view = view_of({Node("a", 6, 1100).add(0, 0, {lost}, 1000).add(1, 1, {running}, 1010, {"main"}),
                             Node("b", 6, 1100).add(2, 2, killed_with_node, 1005).add(3, 3, {killed}, 1006)});
  EXPECT_EQ(view.verdict, "lost 0");
  EXPECT_EQ(view.not_captured, "2-5");
}

TEST(Verdict, LeavesOutANodeThatWasTerminatedForTheSakeOfOneRank) {
  const View view =
      view_of({Node("a", 3, 1100).add(0, 0, {terminated}, 1000, {"main"}).add(1, 1, {running}, 1050, {"main"}),
               Node("b", 3, 2100).add(2, 2, {terminated}, 2000, {"main"})});
  EXPECT_EQ(view.verdict, "terminated 0");
  EXPECT_THAT(view.groups, ElementsAre("0: main main.c:1", "1-2: main main.c:1"));
}

TEST(Verdict, NeverMixesTwoRunsOfOneName) {
  const View view = view_of({Node("a", 2, 1100).add(0, 0, {crash}, 1000, {"old"}),
                             Node("b", 2, 2100).add(1, 1, {terminated}, 2000, {"old"}),
                             Node("b", 2, 6100).started_at(5000).add(1, 1, {abort}, 6000, {"new"})});
  EXPECT_EQ(view.verdict, "abort 1");
  EXPECT_EQ(view.not_captured, "0");
}

TEST(Verdict, IsAboutASpawnedJobThatTookItsParentDown) {
  for (const auto& [parent, child] :
       {std::pair("prterun-n-7@1", "prterun-n-7@2"), std::pair("891158529", "891158530")}) {
    EXPECT_EQ(view_of({Node("a", 1, 1100, child).add(0, 0, {crash}, 1000, {"main"}),
                       Node("a", 1, 2100, parent).add(0, 0, {terminated}, 2000, {"main"})})
                  .verdict,
              "crash 0");
  }
}

TEST(Verdict, MergesManyNodes) {
  std::vector<Node> nodes;
  for (int node = 0; node < 100; ++node) {
    nodes.emplace_back("n" + std::to_string(node), 12800, node == 37 ? 1100 : 2100);
    nodes.back().add(node * 128, node * 128 + 126, {running}, 2000, {"main", "wait"});
    nodes.back().add(node * 128 + 127, node * 128 + 127, {node == 37 ? crash : running}, node == 37 ? 1000 : 2000,
                     {"main", node == 37 ? "fault" : "wait"});
  }
  EXPECT_THAT(view_of(nodes).groups,
              ElementsAre("4863: main main.c:1 > fault fault.c:1", "0-4862,4864-12799: main main.c:1 > wait wait.c:1"));
}

}  // namespace
}  // namespace rankstack::test
