// The layers, forwards and backwards, on a band of a block. Included by tiled_block.cpp.
//
// A matrix has a row for each input or neuron and a column for each texel, so that an input is a shifted row of a
// window, and no width needs padding.

inline constexpr int kBandRows = kBlockHeight / kBands;

#if HWY_TARGET == HWY_SCALAR
template <typename Tag>
HWY_INLINE void storeFourSums(Tag /*tag*/, const hn::Vec<Tag> (&vectors)[4], float* sums) {
  for (int i = 0; i < 4; ++i) sums[i] = hn::GetLane(vectors[i]);
}
#else
/// Adds up a vector's fours.
template <typename Tag>
HWY_INLINE void storeFolded(Tag tag, hn::Vec<Tag> vector, float* sums) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(vector, tag, sums);
  } else {
    const hn::Half<Tag> half;
    storeFolded(half, hn::Add(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector)), sums);
  }
}

/// The sums of their lanes, in under half the instructions that four separate ones take.
template <typename Tag>
HWY_INLINE void storeFourSums(Tag tag, const hn::Vec<Tag> (&vectors)[4], float* sums) {
  const auto zip = [&](hn::Vec<Tag> a, hn::Vec<Tag> b)
                       HWY_ATTR { return hn::Add(hn::InterleaveLower(tag, a, b), hn::InterleaveUpper(tag, a, b)); };
  storeFolded(tag, zip(zip(vectors[0], vectors[2]), zip(vectors[1], vectors[3])), sums);
}
#endif

/// sums[i][j] += the dot product of row i of `left` and row j of `right`. It reads up to three rows past each.
// NOLINTNEXTLINE(misc-definitions-in-headers): each instruction set has its own.
HWY_NOINLINE void addDotProducts(const float* left, int rows, const float* right, int columns, float* sums) {
  constexpr int kRows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 3;
  const hn::ScalableTag<float> tag;
  for (int row = 0; row < rows; row += kRows) {
    for (int column = 0; column < columns; column += 4) {
      hn::Vec<decltype(tag)> dots[kRows][4];
      HWY_UNROLL(16)
      for (int i = 0; i < 4 * kRows; ++i) dots[i / 4][i % 4] = hn::Zero(tag);
      HWY_UNROLL(1)
      for (std::size_t x = 0; x < kBandTexels; x += hn::Lanes(tag)) {
        HWY_UNROLL(4)
        for (int j = 0; j < 4; ++j) {
          const auto factor = hn::Load(tag, right + (column + j) * kBandStride + x);
          HWY_UNROLL(4)
          for (int i = 0; i < kRows; ++i)
            dots[i][j] = hn::MulAdd(hn::Load(tag, left + (row + i) * kBandStride + x), factor, dots[i][j]);
        }
      }
      HWY_UNROLL(4)
      for (int i = 0; i < kRows; ++i) {
        if (row + i >= rows) continue;
        float four[4];
        storeFourSums(tag, dots[i], four);
        float* const to = sums + (row + i) * columns + column;
        if (column + 4 <= columns) {
          const hn::CappedTag<float, 4> narrow;
          for (std::size_t j = 0; j < 4; j += hn::Lanes(narrow))
            hn::StoreU(hn::Add(hn::LoadU(narrow, to + j), hn::LoadU(narrow, four + j)), narrow, to + j);
        } else {
          for (int j = 0; j < 3; ++j) {
            if (column + j < columns) to[j] += four[j];
          }
        }
      }
    }
  }
}

class BlockNetwork {
 public:
  BlockNetwork(const BlockJob& job, Block block, BlockScratch& scratch, BlockResult& result)
      : job_(job),
        layout_(*job.layout),
        step_(*job.step),
        block_(block),
        scratch_(scratch),
        result_(result),
        layers_(layerSpans(layout_)),
        inputs_(layers_[0].columns - 1),
        second_(layout_.hidden[1]) {}

  void train(int band) const {
    if (block_.y * kBlockHeight + band * kBandRows >= layout_.mip[block_.mip].height) {
      for (BlockScratch::Plane& plane : scratch_.planes)
        std::memset(plane[band * kBandRows], 0, kBandTexels * sizeof(float));
      return;
    }
    BlockScratch::Band& values = scratch_.values;
    BlockScratch::Band& deltas = scratch_.deltas;
    gather(band);
    if (second_ > 0) {
      forward(0, values.last[second_], values.first[0]);
      std::fill_n(values.first[layout_.hidden[0]], kBandTexels, 1.0F);
      forward(1, values.first[0], values.last[0]);
    }
    forward(2, values.last[0], scratch_.outputs[0]);
    compare(band);

    const float* const outputDeltas = deltas.first[layout_.hidden[0]];
    if (second_ > 0) {
      backward(2, outputDeltas, values.last[0], deltas.last[0]);
      backward(1, deltas.last[0], values.first[0], deltas.first[0]);
    }
    const int readers = layout_.hidden[0] + layout_.outputs;
    multiply(job_, {.rows = inputs_,
                    .columns = kBandTexels,
                    .depth = readers,
                    .left = {job_.inputWeights, static_cast<std::size_t>(readers)},
                    .right = {deltas.first[0], kBandStride},
                    .result = {deltas.last[second_], kBandStride}});
    if (teachesLayers(band, block_, step_.phase.seed, step_.bandsPerGradient)) {
      const std::array<const float*, 3> lefts{deltas.first[0], deltas.last[0], outputDeltas};
      const std::array<const float*, 3> rights{values.last[second_], values.first[0], values.last[0]};
      for (int i = 0; i < 3; ++i)
        addDotProducts(lefts[i], layers_[i].neurons, rights[i], layers_[i].columns,
                       result_.weightGradients.data() + layers_[i].first);
    }
    scatter(band);
  }

 private:
  /// Where a tap of row y lies: in the window of level 0, or in the doubled one of level 1.
  struct Tap {
    int level, feature, x, y;

    Tap(int input) : level(input < kFirstNeighbourInput ? 1 : 0), feature(input % kTapFeatures) {
      const int tap = (input - (level == 1 ? kFirstCellInput : kFirstNeighbourInput)) / kTapFeatures;
      const bool own = level == 0 && feature == kNeighbourFeatures;
      x = 1 + (level == 1 ? tap % 2 * 2 : own ? 0 : neighbourX(tap));
      y = 1 + (level == 1 ? tap / 2 * 2 : own ? 0 : neighbourY(tap));
      if (own) feature = tap;
    }

    bool isPosition() const { return feature >= kTapFeatures; }
    float* rowIn(float* windows, BlockScratch::Doubled& doubled, int texelY) const {
      return level == 0 ? windows + cellAt(0, feature, x, texelY + y) : &doubled[feature][(texelY + y) / 2][x];
    }
  };

  /// Calls visit(input, its row in a band's matrix) for each live one.
  template <typename Visit>
  HWY_INLINE void forEachInput(const Visit& visit) const {
    int row = second_;
    for (std::uint64_t rest = layout_.liveInputs; rest != 0; rest &= rest - 1) visit(std::countr_zero(rest), row++);
  }

  HWY_NOINLINE void gather(int band) const {
    const int top = band * kBandRows;
    forEachInput([&](int input, int row) HWY_ATTR {
      float* HWY_RESTRICT to = scratch_.values.last[row];
      if (input < kPlanes) {
        const float* HWY_RESTRICT plane = &scratch_.planes[input][0][0] + band * kBandTexels;
        const float reach = step_.clampsPlanes != 0 ? kLargestPlane : INFINITY;
        const bool rounds = step_.rounds != 0;
        for (int i = 0; i < kBandTexels; ++i) to[i] = within(rounds ? roundedToUnit(plane[i]) : plane[i], reach);
        return;
      }
      const Tap tap(input);
      for (int y = top; y < top + kBandRows; ++y, to += kBlockWidth) {
        if (tap.isPosition()) {
          const float pair[2]{positionInput(tap.feature, 0, y, block_.mip),
                              positionInput(tap.feature, 1, y, block_.mip)};
          for (int x = 0; x < kBlockWidth; x += 2) std::memcpy(to + x, pair, sizeof pair);
          continue;
        }
        const float scale = step_.tapScales[tap.level][tap.feature];
        const float* HWY_RESTRICT from = tap.rowIn(scratch_.seen, scratch_.doubled, y);
        for (int x = 0; x < kBlockWidth; ++x) to[x] = scale * from[x];
      }
    });
    std::fill_n(scratch_.values.last[second_ + inputs_], kBandTexels, 1.0F);
  }

  HWY_NOINLINE void scatter(int band) const {
    const int top = band * kBandRows;
    forEachInput([&](int input, int row) HWY_ATTR {
      const float* HWY_RESTRICT from = scratch_.deltas.last[row];
      if (input < kPlanes) {
        float* HWY_RESTRICT plane = &scratch_.planes[input][0][0] + band * kBandTexels;
        const bool clamps = step_.clampsPlanes != 0;
        for (int i = 0; i < kBandTexels; ++i) plane[i] = planeGradient(from[i], clamps ? plane[i] : 0);
        return;
      }
      const Tap tap(input);
      if (tap.isPosition()) return;
      const float scale = step_.tapScales[tap.level][tap.feature];
      for (int y = top; y < top + kBandRows; ++y, from += kBlockWidth) {
        float* HWY_RESTRICT to = tap.rowIn(scratch_.gradients, scratch_.doubledGradients, y);
        for (int x = 0; x < kBlockWidth; ++x) to[x] += scale * from[x];
      }
    });
  }

  HWY_NOINLINE void forward(int index, const float* from, float* to) const {
    const LayerSpan& layer = layers_[index];
    multiply(job_, {.rows = layer.neurons,
                    .columns = kBandTexels,
                    .depth = layer.columns,
                    .left = {job_.weights + layer.first, static_cast<std::size_t>(layer.columns)},
                    .right = {from, kBandStride},
                    .finish = index < 2 ? Finish::Relu : Finish::Store,
                    .result = {to, kBandStride}});
    for (int neuron = 0; index < 2 && neuron < layer.neurons; ++neuron, to += kBandStride) {
      if (step_.measures != 0) {
        float& highest = result_.highest[index * kDefaultShape.hidden[0] + neuron];
        highest = std::max(highest, *std::max_element(to, to + kBandTexels));
      }
      if (step_.rounds == 0) continue;
      for (int i = 0; i < kBandTexels; ++i) to[i] = atMost(roundedToUnit(to[i]), kLargestActivation);
    }
  }

  /// The gradients by the neurons that a layer reads, which have these values.
  void backward(int index, const float* from, const float* values, float* to) const {
    const LayerSpan& layer = layers_[index];
    multiply(job_, {.rows = layout_.hidden[index - 1],
                    .columns = kBandTexels,
                    .depth = layer.neurons,
                    .left = {job_.weights + layer.first, 1},
                    .leftStep = static_cast<std::size_t>(layer.columns),
                    .right = {from, kBandStride},
                    .finish = Finish::TimesReluSlope,
                    .operand = {values, kBandStride},
                    .result = {to, kBandStride}});
  }

  HWY_NOINLINE void compare(int band) const {
    const MipLayout& mip = layout_.mip[block_.mip];
    const int columns = mip.width - block_.x * kBlockWidth;
    const int texels = (mip.height - block_.y * kBlockHeight - band * kBandRows) * kBlockWidth;
    for (int output = 0; output < layout_.outputs; ++output) {
      const std::uint16_t* HWY_RESTRICT targets = scratch_.targets[output] + band * kBandTexels;
      const float* HWY_RESTRICT values = scratch_.outputs[output];
      float* HWY_RESTRICT deltas = scratch_.deltas.first[layout_.hidden[0] + output];
      const OutputScale scale = step_.outputs[output];
      const float weight = step_.mips[block_.mip].lossWeights[output];
      float squares[kBandTexels];
      for (int i = 0; i < kBandTexels; ++i) {
        const SampleError error = errorOf(values[i], targets[i], scale);
        const float counted = (i % kBlockWidth < columns) & (i < texels) ? weight : 0;
        deltas[i] = counted * error.trained;
        squares[i] = counted * error.shown * error.shown;
      }
      result_.sums.squaredErrors[output] += sumOf(squares);
    }
  }

  const BlockJob& job_;
  const Layout& layout_;
  const Step& step_;
  Block block_;
  BlockScratch& scratch_;
  BlockResult& result_;
  std::array<LayerSpan, 3> layers_;
  int inputs_;
  int second_;  ///< The second layer's neurons: a multiple of 4, so that no product overwrites the rows after them.
};
