// The product whose left matrix has come through a ReLU, so that about half of it is zeros, which are skipped. The
// other terms are added in the order of the full product, so the sums are the same. Included by kernels.cpp.
//
// Rows have their zeros in different places, so only one row of the result is in registers, and each multiply-add takes
// a load of its own. A band of the right matrix is therefore used for all rows before the next, and stays in the
// first-level cache. That pays where a core loads as many vectors as it multiplies, as with AVX2.

#if HWY_TARGET == HWY_AVX2

/// The rows of the right matrix in a band, and the bits of a mask.
inline constexpr int kBand = 64;
/// A narrower panel waits for its sums, and a wider one runs out of registers.
inline constexpr int kLeastSparseVectors = 6;
inline constexpr int kMostSparseVectors = 12;

/// For each band and each row of the left matrix, a bit for each term that is not zero.
class TermMasks {
 public:
  static bool fit(const Product& product) { return divideUp(product.depth, kBand) * product.rows <= kMostMasks; }

  explicit TermMasks(const Product& product) : rows_(product.rows) {
    for (int first = 0; first < product.depth; first += kBand) {
      const int depth = std::min(kBand, product.depth - first);
      std::uint64_t* const masks = masks_ + first / kBand * rows_;
      if (product.leftStep == 1) {
        markRows(product.left.from(0, first), depth, masks);
      } else {
        markColumns({product.left.data + first * product.leftStep, product.leftStep}, depth, masks);
      }
      for (int row = 0; row < rows_; ++row) terms_ += std::popcount(masks[row]);
    }
  }

  int terms() const { return terms_; }
  const std::uint64_t* band(int first) const { return masks_ + first / kBand * rows_; }

 private:
  static constexpr int kMostMasks = 256;

  static HWY_INLINE hn::Mask<Floats::Tag> zerosAt(const float* values) {
    return hn::Eq(Floats::load(values).raw, Floats(0).raw);
  }
  static std::uint64_t termsAmong(std::uint64_t zeros, int depth) {
    return ~zeros << (kBand - depth) >> (kBand - depth);
  }

  void markRows(ConstRows left, int depth, std::uint64_t* masks) const {
    for (int row = 0; row < rows_; ++row) {
      std::uint64_t zeros = 0;
      HWY_UNROLL(8)
      for (int k = 0; k < kBand; k += kLanes) {
        std::uint8_t bits[8] = {};
        if (k < depth) hn::StoreMaskBits(Floats::Tag(), zerosAt(left[row] + k), bits);
        zeros |= std::uint64_t{bits[0]} << k;
      }
      masks[row] = termsAmong(zeros, depth);
    }
  }

  void markColumns(ConstRows transposed, int depth, std::uint64_t* masks) const {
    const hn::RebindToUnsigned<Floats::Tag> words;
    for (int row = 0; row < rows_; row += kLanes) {
      std::uint32_t halves[2][kLanes];
      for (int half = 0; half < 2; ++half) {
        auto zeros = hn::Zero(words);
        for (int k = std::min(depth, 32 * half + 32); k-- > 32 * half;) {
          // A true lane is -1.
          zeros = hn::Sub(hn::Add(zeros, zeros),
                          hn::VecFromMask(words, hn::RebindMask(words, zerosAt(transposed[k] + row))));
        }
        hn::StoreU(zeros, words, halves[half]);
      }
      for (int lane = 0; lane < std::min(kLanes, rows_ - row); ++lane) {
        masks[row + lane] = termsAmong(std::uint64_t{halves[1][lane]} << 32 | halves[0][lane], depth);
      }
    }
  }

  int rows_;
  int terms_ = 0;
  std::uint64_t masks_[kMostMasks];
};

/// result = finish(start + the band's terms), in a few columns. `band.left` and `band.right` start at the band.
template <Finish kFinish, int kVectors>
HWY_NOINLINE void multiplyBand(const Product& shared, ConstRows start, const std::uint64_t* masks,
                               Lookahead& lookahead) {
  const Product band = shared;  // A copy that no store can change stays in registers.
  for (int row = 0; row < band.rows; ++row) {
    fetchAhead(lookahead);
    Floats sums[kVectors];
    HWY_UNROLL(12)
    for (int j = 0; j < kVectors; ++j) sums[j] = Floats::load(start[row] + j * kLanes);
    const float* const left = band.left[row];
    for (std::uint64_t terms = masks[row]; terms != 0; terms &= terms - 1) {
      const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(terms);
      const Floats broadcast(left[k * band.leftStep]);
      const float* const right = band.right[k];
      HWY_UNROLL(12)
      for (int j = 0; j < kVectors; ++j) sums[j] = multiplyAdd(broadcast, Floats::load(right + j * kLanes), sums[j]);
    }
    const float* const operand = kFinish >= Finish::Add ? band.operand[row] : band.result[row];
    HWY_UNROLL(12)
    for (int j = 0; j < kVectors; ++j) {
      finished<kFinish>(sums[j], operand + j * kLanes, Floats(0)).store(band.result[row] + j * kLanes);
    }
  }
}

inline void multiplySparsePanel(const Product& product, const TermMasks& masks, int column, int vectors,
                                Lookahead& lookahead) {
  static constexpr float kNoBias[kMostSparseVectors * kLanes] = {};
  Product band = product;
  band.result = product.result.from(0, column);
  if (product.finish >= Finish::Add) band.operand = product.operand.from(0, column);
  ConstRows start{product.bias != nullptr ? product.bias + column : kNoBias, 0};
  for (int first = 0; first < product.depth; first += kBand) {
    band.left = product.left.from(0, first * product.leftStep);
    band.right = product.right.from(first, column);
    withConstant<kLeastSparseVectors, kMostSparseVectors>(vectors, [&](auto width) HWY_ATTR {
      const Finish finish = first + kBand < product.depth ? Finish::Store : product.finish;
      const auto run = finish == Finish::Relu             ? multiplyBand<Finish::Relu, width>
                       : finish == Finish::Add            ? multiplyBand<Finish::Add, width>
                       : finish == Finish::TimesReluSlope ? multiplyBand<Finish::TimesReluSlope, width>
                                                          : multiplyBand<Finish::Store, width>;
      run(band, start, masks.band(first), lookahead);
    });
    start = band.result;
  }
}

inline bool suitsSparseProduct(const Product& product) {
  if (!product.leftHasZeros || !TermMasks::fit(product)) return false;
  if (divideUp(product.columns, kLanes) < kLeastSparseVectors || product.depth < kLeastSparseVectors * kLanes)
    return false;
  // The sums wait in the result between bands.
  if (product.depth > kBand && product.operand.data == product.result.data) return false;
  return product.finish == Finish::Store || product.finish == Finish::Relu || product.finish == Finish::Add ||
         product.finish == Finish::TimesReluSlope;
}

inline void multiply(const Product& product, Lookahead& lookahead) {
  if (!suitsSparseProduct(product)) return multiplyFully(product, lookahead);
  const TermMasks masks(product);
  int vectors = divideUp(product.columns, kLanes);
  // About where the two are level, once the masks are made, on a core that does two multiply-adds in a cycle.
  const int mostPercent = std::min(10 * vectors, 75);
  if (100 * masks.terms() > mostPercent * product.rows * product.depth) return multiplyFully(product, lookahead);
  for (int column = 0, panels = std::max(vectors / 8, divideUp(vectors, kMostSparseVectors)); panels > 0; --panels) {
    const int width = vectors / panels;
    multiplySparsePanel(product, masks, column, width, lookahead);
    column += width * kLanes;
    vectors -= width;
  }
}

#else
inline constexpr auto multiply = multiplyFully;
#endif
