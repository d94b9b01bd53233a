// The registry of input buffers, with host memory.
#include <latch>
#include <thread>

#include <jitney/buffer.hpp>

#include "tests/graph/rig.hpp"

namespace jitney::testing {
namespace {

Tensor view(Ints& memory, std::initializer_list<int64_t> shape,
            std::initializer_list<int64_t> strides = {}) {
  return {memory.data(), kHost, kInt32, shape, strides};
}

TEST(SharedBuffersTest, LaterRequestsGetTheFirstBufferInTheirOwnLayout) {
  Ints mine(6);
  Ints yours(6);
  const SharedBuffer first("ids", view(mine, {6}));
  const SharedBuffer second("ids", view(yours, {3, 2}, {1, 3}));

  EXPECT_EQ(first->data, mine.data());
  EXPECT_EQ(second->data, mine.data());
  EXPECT_EQ(shape_of(second), (std::vector<int64_t>{3, 2}));
  EXPECT_EQ(second->strides[1], 3);
}

TEST(SharedBuffersTest, KeepsOtherNamesSizesDtypesAndDevicesApart) {
  Ints mine(6);
  Ints yours(6);
  const SharedBuffer first("ids", view(mine, {6}));

  EXPECT_EQ(SharedBuffer("positions", view(yours, {6}))->data, yours.data());
  EXPECT_EQ(SharedBuffer("ids", view(yours, {5}))->data, yours.data());
  EXPECT_EQ(SharedBuffer("ids", Tensor(yours.data(), kHost, kFloat32, {6}))->data, yours.data());
  EXPECT_EQ(SharedBuffer("ids", Tensor(yours.data(), gpu(), kInt32, {6}))->data, yours.data());
}

TEST(SharedBuffersTest, RefusesAViewThatReachesOutsideTheBuffer) {
  Ints mine(12);
  Ints yours(12);
  const SharedBuffer dense("dense", view(mine, {6}));
  EXPECT_REFUSED("overrun", SharedBuffer("dense", view(yours, {6}, {2})));
  EXPECT_REFUSED("negative", SharedBuffer("dense", view(yours, {6}, {-1})));

  const SharedBuffer column("column", view(mine, {6}, {2}));
  EXPECT_REFUSED("gaps", SharedBuffer("column", view(yours, {6})));
  EXPECT_EQ(SharedBuffer("column", view(yours, {6}, {2}))->data, mine.data());
}

TEST(SharedBuffersTest, KeepsTheOwnerUntilTheLastLeaseEnds) {
  const auto mine = std::make_shared<Ints>(4);
  const auto yours = std::make_shared<Ints>(8);
  std::optional<SharedBuffer> first(std::in_place, "ids", view(*mine, {4}), mine);
  std::optional<SharedBuffer> second(std::in_place, "ids", view(*yours, {4}), yours);
  EXPECT_REFUSED("overrun", SharedBuffer("ids", view(*yours, {4}, {2}), yours));
  EXPECT_EQ(yours.use_count(), 1);

  first.reset();
  EXPECT_EQ(mine.use_count(), 2);
  second.reset();
  EXPECT_EQ(mine.use_count(), 1);
  EXPECT_EQ(SharedBuffer("ids", view(*yours, {4}))->data, yours->data());
}

TEST(SharedBuffersTest, AnOwnerMayUseTheRegistryAsItIsReleased) {
  Ints memory(4);
  void* next = nullptr;
  const auto reenter = [&](void*) { next = SharedBuffer("ids", view(memory, {4}))->data; };
  Ints mine(4);
  {
    const SharedBuffer lease("ids", view(mine, {4}), std::shared_ptr<void>(&mine, reenter));
  }
  EXPECT_EQ(next, memory.data());
}

TEST(SharedBuffersTest, SharesNothingWhileSwitchedOff) {
  Ints mine(4);
  Ints yours(4);
  const SharedBuffer first("ids", view(mine, {4}));
  EXPECT_TRUE(set_buffer_sharing(false));
  const SharedBuffer apart("ids", view(yours, {4}));
  EXPECT_FALSE(set_buffer_sharing(true));

  EXPECT_EQ(apart->data, yours.data());
  EXPECT_EQ(SharedBuffer("ids", view(yours, {4}))->data, mine.data());
}

TEST(SharedBuffersTest, ThreadsThatRaceGetOneZeroedBuffer) {
  constexpr int kThreads = 8;
  std::array<std::optional<SharedBuffer>, kThreads> leases;
  std::latch start(kThreads);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (std::optional<SharedBuffer>& lease : leases) {
      threads.emplace_back([&] {
        start.arrive_and_wait();
        for (int round = 0; round < 200; ++round) {
          lease.emplace("ids", Tensor(nullptr, kHost, kInt32, {4}));
        }
      });
    }
  }
  for (const std::optional<SharedBuffer>& lease : leases)
    EXPECT_EQ((*lease)->data, (*leases[0])->data);
  EXPECT_EQ(Ints(ints_of(*leases[0]), ints_of(*leases[0]) + 4), Ints(4));
}

}  // namespace
}  // namespace jitney::testing
