constexpr int kBias = 5;
