// The files that `jitney buckets fit` reads.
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
       {"5\n17\n5\n", "5\r17\r5", "batch_size\r\n 5\r\n\r\n17.0\r\n5 # again\r\n",
        "step,batch_size\n0,5\n1,17\n2,5\n", "[5, 17, 5]"}) {
    EXPECT_EQ(parse(text), (Histogram{{5, 2}, {17, 1}})) << text;
  }
}

TEST(SizeFileTest, ReadsATableHoweverItWasSaved) {
  for (const std::string& text : std::vector<std::string>{
           "5,1200\n17,3\n",
           "\xEF\xBB\xBFsize,count\r\n5,\"1,200\"\r\n17,3\r\n64,0\r\n,\r\nTotal,1203\r\n",
           "sep=;\nTraffic of week 12;;\n\nGr\366\337e;Anzahl;\n5;1.200,00;\n17;3,00;\n",
           utf16(u"\uFEFFsize\tcount\r\n5\t1\u00A0200\r\n17\t3\r\n"),
           "Count,Batch size\n1000,5\n3,17\n200,5\n",
           ",size,count,share\n0,5,1.2E+03,99.8%\n1,17,3,0.2%\n",
           "Row Labels,Count of size\n5,1200\n17,3\nGrand Total,1203\n",
           "# size count\n   5  1200\n  17     3\n",
           R"({"steps": 1203, "sizes": [[5, 1200], [17, 3]]})",
       }) {
    EXPECT_EQ(parse(text), (Histogram{{5, 1200}, {17, 3}})) << text;
  }
}

TEST(SizeFileTest, RefusesWhatItWouldHaveToGuess) {
  EXPECT_THAT(refusal("size,count\n5,1\n#N/A,3\n"), HasSubstr("sizes.csv:3: expected a size"));
  EXPECT_THAT(refusal("size;count\n5;1.200\n"), HasSubstr("sizes.csv:2: expected a count"));
  EXPECT_THAT(refusal("size,count\n5,\n6,1\n"), HasSubstr("sizes.csv:2: expected a count"));
  EXPECT_THAT(refusal("size,count\n4,1\n5,1,200\n"), HasSubstr("sizes.csv:3: expected 2 cells"));
  EXPECT_THAT(refusal("-5\n"), HasSubstr("sizes.csv:1: expected a size"));
  EXPECT_THAT(refusal("5\n2.5\n"), HasSubstr("sizes.csv:2: expected a size"));
  EXPECT_THAT(refusal("size,latency\n5,12\n6,13\n"), HasSubstr("a column named \"count\""));
  EXPECT_THAT(refusal("1,2,3\n"), HasSubstr("headings that name"));
  EXPECT_THAT(refusal("size,count\n"), HasSubstr("got none"));
  EXPECT_THAT(refusal({"PK\3\4\0", 5}), HasSubstr("save a spreadsheet as CSV"));
  EXPECT_THAT(refusal(R"({"sizes": [[5]]})"), HasSubstr("sizes[0]"));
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
