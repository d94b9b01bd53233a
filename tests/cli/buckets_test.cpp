// The files that `jitney buckets fit` reads.
#include "runtime/base/text.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tools/cli/sheet.hpp"
#include "tools/cli/size_file.hpp"

namespace jitney::testing {
namespace {

using cli::Histogram;

Histogram parse(std::string_view text) {
  return cli::parse_sizes(text, "sizes.csv");
}

std::string refusal(std::string_view text) {
  return refusal_of([&] { parse(text); });
}

std::string utf16(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

TEST(SizeFileTest, ReadsOneSizeALine) {
  for (const char* text :
       {"5\n17\n5\n", "5\r17\r5", "Size\r\n 5\r\n\r\n17.0\r\n5 # again\r\n",
        "step,size\n0,5\n1,17\n2,5\n", "size,step\n5,0\n17,1\n5,2\n", ",size\n,5\n,17\n,5\n",
        "# Monday\n5\n17\n5\n", "Monday\n\nSIZE\n\n5\n17\n5\n",
        "time;Step;Size\n0,5;0;5\n1;1;17\n2;2;5\n", "size,note\n5,a\n17,b\n5,c\n", "[5, 17, 5]"}) {
    EXPECT_EQ(parse(text), (Histogram{{5, 2}, {17, 1}})) << text;
  }
}

TEST(SizeFileTest, ReadsATableHoweverItWasSaved) {
  for (const std::string& text : std::vector<std::string>{
           "5,1200\n17,3\n",
           "\xEF\xBB\xBFsize,count\r\n5,\"1,200\"\r\n17,3\r\n64,0\r\n,\r\nTotal,1203\r\n",
           "sep=;\nTraffic of week 12;;\n\nSIZE;COUNT;Gr\366\337e\n5;1.200,00;\n17;3,00;\n",
           utf16(u"\uFEFFsize\tcount\r\n5\t1\u00A0200\r\n17\t3\r\n"),
           "Count,Size\n1000,5\n3,17\n200,5\n",
           ",size,count,share\n0,5,1.2E+03,99.8%\n1,17,3,0.2%\n",
           "size|count\n5|1200\n17|3\nGrand Total|1203\n",
           "Monday morning\n# Source: log\n5,1200\n17,3\n",
           "Model size\n\nsize,count\n# checked twice\n5,1200\n17,3\n",
           "step,size,count\n1,5,1200\n2,17,3\n",
           "# count size\n1200 5\n3 17\n",
           "count,size\nMonday\n1200,5\n3,17\n",
           "size,count,note\n5,1200,3\" disk\n17,3,5\" disk\n",
           "size,count,note\n5,1200,\"\"\"a\"\"\n1,1\"\n17,3\n",
           "# size count\n   5  1200\n  17     3\n",
           R"({"steps": 1203, "sizes": [[5, 1200], [17, 3]]})",
       }) {
    EXPECT_EQ(parse(text), (Histogram{{5, 1200}, {17, 3}})) << text;
  }
}

TEST(SizeFileTest, RefusesWhatItWouldHaveToGuess) {
  EXPECT_THAT(refusal("size,count\n5,1\n#N/A,3\n"), HasSubstr("sizes.csv:3: expected a size"));
  EXPECT_THAT(refusal("size;count\n5;1.200\n"), HasSubstr("sizes.csv:2: expected a count"));
  EXPECT_THAT(refusal("size;count\n5;12,000\n"), HasSubstr("sizes.csv:2: expected a count"));
  EXPECT_THAT(refusal(utf16(u"\uFEFF"
                            "5\n1024")
                          .substr(0, 13)),
              HasSubstr("breaks off at byte 12"));
  EXPECT_THAT(refusal("size,count\n5,\n6,1\n"), HasSubstr("sizes.csv:2: expected a count"));
  EXPECT_THAT(refusal("size,count\n4,1\n5,1,200\n"), HasSubstr("sizes.csv:3: expected 2 cells"));
  EXPECT_THAT(refusal("size\nNaN\n5\n"), HasSubstr("sizes.csv:2: expected a size"));
  EXPECT_THAT(refusal(",1500\n3,20\n"), HasSubstr("as in the first row, got \"3,20\""));
  EXPECT_THAT(refusal("-5\n"), HasSubstr("sizes.csv:1: expected a size"));
  EXPECT_THAT(refusal("5\n2.5\n"), HasSubstr("sizes.csv:2: expected a size"));
  EXPECT_THAT(refusal("size,calls\n5,\n6,3\n"), HasSubstr("sizes.csv:3: expected the heading"));
  EXPECT_THAT(refusal("1,2,3\n"), HasSubstr(R"(with "count" or "step", got none)"));
  EXPECT_THAT(refusal("size,count\n"), HasSubstr("got none"));
  EXPECT_THAT(refusal({"PK\3\4\0", 5}), HasSubstr("save a spreadsheet as CSV"));
  EXPECT_THAT(refusal(R"({"sizes": [[5]]})"), HasSubstr("sizes[0]"));
}

TEST(SizeFileTest, TheHeadingSaysWhetherAMarkGroupsDigitsOrSeparatesCells) {
  for (const char* text :
       {"size\n1,024\n2,048\n", "Monday\n\nSize\n1 024\n2 048\n", "size\n1024\n2,048\nsize\n",
        "size\n1024,0\n2048,0\n", "\"1,024\"\n\"2,048\"\n"}) {
    EXPECT_EQ(parse(text), (Histogram{{1024, 1}, {2048, 1}})) << text;
  }
  for (const char* text : {"size,count\n1,500\n2,300\n", "size count\n1 500\n2 300\n",
                           "# size,count\n1,500\n2,300\n", "1,500\n2,298\n2,2\n"}) {
    EXPECT_EQ(parse(text), (Histogram{{1, 500}, {2, 300}})) << text;
  }
  for (const char* text : {"1,024\n2,048\n", "1 500\n2 300\n", "Monday\n1,500\n"}) {
    EXPECT_THAT(refusal(text), HasSubstr("may be one size, or a size and its count")) << text;
  }
}

TEST(SizeFileTest, RefusesAllOtherHeadingsByName) {
  const auto expect_refused = [](const std::string& text, const std::string& names) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr(R"(sizes.csv:2: expected the heading "size")"),
                                     HasSubstr("got \"" + names + '"')));
  };
  for (const std::string headings :
       {"step, model size", "step, batch_size", "latency, count", "step, count", "Bin, Frequency",
        "size, latency", "size, counts", ", size", "size, size"}) {
    expect_refused(headings + "\n1,12\n2,13\n", headings);
  }
  for (const std::string headings : {"# step,latency", "step latency", "step;latency"}) {
    expect_refused(headings + "\n1,12\n2,13\n", "step, latency");
  }
  for (const std::string heading : {"latency", "model size", "count"}) {
    expect_refused(heading + "\n7\n70\n", heading);
  }
  expect_refused("step,model size,latency\n1,7,30\n2,70,44\n", "step, model size, latency");
  expect_refused("step,size,count,Count\n1,7,30,2\n", "step, size, count, Count");
  expect_refused("step,latency\n1,\n2,13\n", "step, latency");
}

TEST(SizeFileTest, ALogNeedNotRepeatASize) {
  EXPECT_EQ(parse("step,size,latency\n1,128,9\n2,256,9\n"), (Histogram{{128, 1}, {256, 1}}));
}

TEST(SizeFileTest, Utf16OfEitherByteOrderBecomesUtf8) {
  std::string bytes = utf16(u"\uFEFFaé€😀");
  EXPECT_EQ(core::as_utf8(bytes, "text"), "aé€😀");
  for (std::size_t at = 0; at < bytes.size(); at += 2) std::swap(bytes[at], bytes[at + 1]);
  EXPECT_EQ(core::as_utf8(bytes, "text"), "aé€😀");
}

TEST(SizeFileTest, ReadsWholeNumbersOnly) {
  for (const char* cell :
       {"1024", "+1024", "1,024", "1 024", "1'024", "1024.000", "1024,0", "1,024.00", "1.024E3"}) {
    EXPECT_EQ(cli::whole_number(cell), 1024) << cell;
  }
  EXPECT_EQ(cli::whole_number("1.024.000"), 1024000);
  for (const char* cell :
       {"", "1.024", "12.000", "10,24", "1e30", "99999999999999999999", "0x10"}) {
    EXPECT_EQ(cli::whole_number(cell), std::nullopt) << cell;
  }
}

}  // namespace
}  // namespace jitney::testing
