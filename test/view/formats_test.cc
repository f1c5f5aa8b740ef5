// Each format of the job view, through the program that is meant to read it. The records are generated.
#include <fmt/format.h>
#include <unistd.h>

#include "test/support/generated.h"
#include "test/support/views.h"

namespace rankstack::test {
namespace {

using testing::StartsWith;

const std::string hostile = "</script><img src=x onerror=document.title=1>\"\\N&lt;{{DATA}};\033[2J\n\xff";

class ViewFormat : public testing::Test {
 protected:
  void generate(int size, const std::string& faulting = "fault") {
    std::string lines;
    for (int first = 0; first < size; first += 128) {
      GeneratedRecord node("n" + std::to_string(first), size + 1, 1100);
      if (first == 0) node.add(0, 0, {record::Fate::crash, {SIGSEGV}}, 1000, {"main", "solve", faulting});
      node.add(first + (first == 0 ? 1 : 0), std::min(first + 128, size) - 2, {record::Fate::running}, 1050,
               {"main", "solve", "wait"});
      node.add(std::min(first + 128, size) - 1, std::min(first + 128, size) - 1, {record::Fate::running}, 1050,
               {"main", "write" + std::to_string(first)});
      lines += node.line();
    }
    write_file(sandbox.work / "stacktrace-generated.n.jsonl", lines);
  }

  void generate_ring(int size, const std::string& communicator) {
    GeneratedRecord node("n0", size, 9000);
    node.add(0, size - 1, {record::Fate::running}, 9000, {"main", "MPI_Recv"}).waiting(true, communicator);
    write_file(sandbox.work / "stacktrace-generated.n.jsonl", node.line());
  }

  std::string render(const std::string& format) {
    const Outcome outcome = sandbox.run({"rankstack", "report", "--format", format, "-o", "view." + format});
    EXPECT_EQ(outcome.exit_code(), 0) << outcome;
    return read_file(sandbox.work / ("view." + format));
  }

  // Opens the page, runs `script` in it, and gives what that returns.
  std::string in_browser(const std::string& script) {
    write_file(sandbox.work / "driven.html",
               render("html") + "<script>document.body.dataset.result = (() => {" + script + "})();</script>");
    Words command{"chromium",
                  "--headless",
                  "--disable-gpu",
                  "--no-first-run",
                  "--disable-background-networking",
                  "--disable-component-update",
                  "--disable-sync",
                  "--host-resolver-rules=MAP * ~NOTFOUND",
                  "--user-data-dir=" + (sandbox.root / "browser").native(),
                  "--dump-dom",
                  "driven.html"};
    if (getuid() == 0) command.emplace_back("--no-sandbox");
    const Outcome outcome = sandbox.run(command);
    const size_t start = outcome.out.find("data-result=\"");
    return start == std::string::npos ? outcome.err
                                      : outcome.out.substr(start + 13, outcome.out.find('"', start + 13) - start - 13);
  }

  Sandbox sandbox;
};

TEST_F(ViewFormat, TextIsOneTreeWithTheOddRanksFirst) {
  generate(5);
  EXPECT_EQ(render("text"),
            "Verdict: crash. Rank 0 on n0 crashed (signal 11, Segmentation fault) in fault at fault.c:1. Rank 5 was "
            "not captured.\n"
            "\n"
            "Job generated: 6 ranks, seen on n0\n"
            "`- ranks 0-4\n"
            "   main at main.c:1\n"
            "   +- ranks 0-3\n"
            "   |  solve at solve.c:1\n"
            "   |  +- rank 0\n"
            "   |  |  fault at fault.c:1\n"
            "   |  |  => crashed (signal 11, Segmentation fault)\n"
            "   |  `- ranks 1-3\n"
            "   |     wait at wait.c:1\n"
            "   `- rank 4\n"
            "      write0 at write0.c:1\n"
            "Not captured, and in no record: rank 5\n");
}

TEST_F(ViewFormat, TextHasColourOnlyOnATerminalAndNoneOfANamesOwn) {
  generate(5, hostile);
  EXPECT_THAT(render("text"), AllOf(HasSubstr("\\x1b[2J\\x0a"), Not(HasSubstr("\033"))));
  const Words on_terminal{"script", "-qec", "rankstack report", "/dev/null"};
  sandbox.environment["TERM"] = "xterm";
  EXPECT_THAT(sandbox.run(on_terminal).out, AllOf(StartsWith("\033[1;31mVerdict"), Not(HasSubstr("\033[2J"))));
  sandbox.environment["NO_COLOR"] = "1";
  EXPECT_THAT(sandbox.run(on_terminal).out, AllOf(StartsWith("Verdict"), Not(HasSubstr("\033"))));
}

TEST_F(ViewFormat, JsonFollowsTheInstalledSchema) {
  SKIP_WITHOUT("jsonschema");
  generate(200, hostile);
  render("json");
  const Words validate{"jsonschema", "-i", "view.json", installed().bindir / "../share/rankstack/view.schema.json"};
  EXPECT_EQ(sandbox.run(validate).exit_code(), 0);
  sandbox.run({"sed", "-i", "s/\"kind\":\"crash\"/\"kind\":\"other\"/", "view.json"});
  EXPECT_EQ(sandbox.run(validate).exit_code(), 1);
}

TEST_F(ViewFormat, FoldedCountsEachRankOnce) {
  generate(5, "a;b\nc");
  EXPECT_EQ(render("folded"),
            "main (main.c:1);solve (solve.c:1);a:b\\x0ac (a:b\\x0ac.c:1) 1\n"
            "main (main.c:1);write0 (write0.c:1) 1\n"
            "main (main.c:1);solve (solve.c:1);wait (wait.c:1) 3\n");
}

TEST_F(ViewFormat, DotIsDrawnByGraphvizWithNamesAsText) {
  SKIP_WITHOUT("dot");
  generate(5, hostile);
  render("dot");
  const Outcome drawn = sandbox.run({"dot", "-Tsvg", "view.dot"});
  EXPECT_EQ(drawn.exit_code(), 0) << drawn;
  EXPECT_THAT(drawn.out, AllOf(HasSubstr("ranks 1&#45;3"), HasSubstr("&quot;\\N&amp;lt;"), Not(HasSubstr("<img"))));
}

TEST_F(ViewFormat, PageKeepsNamesAsTextAndAsksForNothing) {
  SKIP_WITHOUT("chromium");
  generate(5, hostile);
  EXPECT_EQ(in_browser(R"(return [document.images.length, performance.getEntriesByType("resource").length,
                                  ["summary", "tree"].map((id) => byId(id).textContent.includes("<img src=x"))];)"),
            "0,0,true,true");
}

TEST_F(ViewFormat, PageOfManyRanksFoldsSearchesAndMapsThem) {
  SKIP_WITHOUT("chromium");
  generate(100'000);
  EXPECT_EQ(in_browser(R"(
    const search = (text) => {
      byId("search").value = text;
      byId("search").dispatchEvent(new Event("input"));
      return byId("found").textContent + " in " + [...byId("tree").querySelectorAll("summary")].at(-1).textContent;
    };
    const colour = (rank) => "" + map.getContext("2d").getImageData(rank % columns * cell, Math.floor(rank / columns) * cell, 1, 1).data;
    const colours = [colour(0) !== colour(50000), colour(50000) === colour(70000), colour(100000) !== colour(50000)];
    const isSmall = document.querySelectorAll("*").length < 2000;
    const root = byId("tree").querySelector("details");
    root.querySelector("summary").click();
    return [colours, isSmall, root.open, search("FAULT.c"), search("255")];)"),
            "true,true,true,true,false,1 matching group in rank 0,1 matching group in rank 255");
}

TEST_F(ViewFormat, TextLeadsWithTheCycle) {
  generate_ring(3, "rows");
  EXPECT_THAT(render("text"), StartsWith("Verdict: deadlock. Ranks 0-2 wait for each other.\n"
                                         "  rank 0  MPI_Recv from 1, tag 7, communicator \"rows\", 8 bytes   main.c:1\n"
                                         "  rank 1  MPI_Recv from 2, tag 7, communicator \"rows\", 8 bytes   main.c:1\n"
                                         "  rank 2  MPI_Recv from 0, tag 7, communicator \"rows\", 8 bytes   main.c:1\n"
                                         "Cycle: 0 -> 1 -> 2 -> 0\n"));
  generate_ring(1000, hostile);
  const std::string text = render("text");
  EXPECT_THAT(text, AllOf(HasSubstr("7 -> ... -> 999 -> 0 (1000 ranks)"), Not(HasSubstr("\033"))));
  EXPECT_LT(count(text, "\n"), 25);
}

TEST_F(ViewFormat, JsonAndDotHaveTheCycle) {
  SKIP_WITHOUT("jsonschema");
  SKIP_WITHOUT("dot");
  generate_ring(3, hostile);
  EXPECT_THAT(render("json"), HasSubstr(R"("cycle":[0,1,2])"));
  EXPECT_EQ(sandbox.run({"jsonschema", "-i", "view.json", installed().bindir / "../share/rankstack/view.schema.json"})
                .exit_code(),
            0);
  render("dot");
  EXPECT_THAT(
      sandbox.run({"dot", "-Tsvg", "view.dot"}).out,
      AllOf(HasSubstr("<title>w2&#45;&gt;w0</title>"), HasSubstr("MPI_Recv from 0, tag 7"), Not(HasSubstr("<img"))));
}

TEST_F(ViewFormat, PageDrawsTheCycleAndFindsARanksCall) {
  SKIP_WITHOUT("chromium");
  generate_ring(100, hostile);
  EXPECT_EQ(in_browser(R"(
    byId("search").value = "41";
    byId("search").dispatchEvent(new Event("input"));
    return [[...byId("cycle").children].map((stop) => stop.firstChild.textContent).slice(4), byId("cycle").offsetHeight > 0,
            byId("calls").rows.length, byId("calls").rows[0].cells[2].textContent.slice(0, 7), document.images.length];)"),
            "rank 4,rank 5,93 more,rank 99,true,1,from 42,0");
}

TEST_F(ViewFormat, FaultIsNextToTheVerdictThoughItHasPassedAndAlikeNodesShareALine) {
  std::string lines =
      GeneratedRecord("n500", 1000, 500).found("rose less", false).found("down " + hostile, true).line();
  for (int rank = 0; rank < 1000; ++rank) {
    GeneratedRecord node("n" + std::to_string(rank), 1000, 1100);
    node.add(rank, rank, {rank == 0 ? record::Fate::abort : record::Fate::running}, 1000, {"main"})
        .found("rose", false);
    lines += node.line();
  }
  write_file(sandbox.work / "stacktrace-generated.n.jsonl", lines);

  EXPECT_THAT(render("text"),
              AllOf(ContainsRegex(
                        "^Verdict: abort[^\n]* There is a fault on n500.\nFault on n500 \\(rank 500\\): verbs: down <"),
                    ContainsRegex("\nProbes\n  [^\n]* and 997 more: verbs: rose\n$"), Not(HasSubstr("\033")),
                    Not(HasSubstr("rose less"))));
  EXPECT_THAT(render("dot"), HasSubstr("Fault on n500"));
  EXPECT_THAT(render("json"), HasSubstr(R"("faulty_nodes":["n500"]},"nodes":[{"host":"n500","ranks":[500],)"));
  SKIP_WITHOUT("jsonschema");
  SKIP_WITHOUT("chromium");
  const fs::path schema = installed().bindir / "../share/rankstack/view.schema.json";
  EXPECT_EQ(sandbox.run({"jsonschema", "-i", "view.json", schema}).exit_code(), 0);
  EXPECT_EQ(in_browser(R"(return [byId("summary").nextElementSibling.innerText.slice(0, 13), document.images.length,
                                  byId("findings").innerText.slice(-11)];)"),
            "Fault on n500,0,verbs: rose");
}

TEST_F(ViewFormat, UnknownOneIsAWrongCall) {
  const Outcome outcome = sandbox.run({"rankstack", "report", "--format", "pdf"});
  EXPECT_EQ(outcome.exit_code(), 2);
  EXPECT_THAT(outcome.err, HasSubstr("text,json,html,dot,folded"));
}

}  // namespace
}  // namespace rankstack::test
