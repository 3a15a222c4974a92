#pragma once

// What the float64 reference says that each number should be, and how far rounding may move it.
//
// Worst-case bounds grow tenfold with every wide layer, and would soon allow anything. Instead each rounding counts as
// an independent error, and its variance is carried through the reference's own trace. An element may be off by six
// standard deviations. In a sum over samples, errors may also line up, as the bias of an approximate function does.

#include <optional>
#include <span>
#include <vector>

#include "backends/reference/reference_network.hpp"
#include "engine/fixtures.hpp"

namespace minidxnn::test {

struct Bounded {
  double value = 0;
  double tolerance = 0;
};

/// Whether every element is within its own tolerance. A shorter `expected` repeats.
testing::AssertionResult within(std::span<const float> actual, std::span<const Bounded> expected);

/// The bounds for numbers that are then stored as `type`.
std::vector<Bounded> storedAs(DataType type, std::vector<Bounded> bounds);

/// A batch: its samples in turn, again and again if `size` is larger than their number.
struct TestBatch {
  Floats inputs;
  Floats given;  ///< dL/d(outputs), or the targets of a loss.
  std::size_t size = 0;
};

struct Expected {
  std::vector<Bounded> outputs;  ///< Of each different sample.
  std::vector<Bounded> inputGradients;
  std::vector<Bounded> parameterGradients;
  Bounded loss;
};

class ErrorModel {
 public:
  /// With `halves`, for a device with fp16 operands, which it takes the parameters to be rounded to. Else for fp32.
  /// With a `loss`, batches give targets.
  ErrorModel(const ModelConfig& config, std::span<const float> parameters, bool halves, std::optional<Loss> loss = {});

  /// For a device that sums the layers' gradients in fp16, under a smaller loss scale.
  void allowHalfSums(bool allowed) { halfSums_ = allowed; }

  /// Makes `draw` pass over the samples at which a second derivative jumps, too.
  void drawForSecondOrder() { secondOrder_ = true; }

  /// Random samples that fp16 holds exactly, if `inputType` asks for it. Those near a kink or the edge of a cell are
  /// passed over, since there any rounding may change a slope altogether.
  TestBatch draw(Random& random, std::size_t size, DataType inputType = DataType::Float32) const;

  Expected expect(const TestBatch& batch) const;

 private:
  struct Forward;
  struct Sum;
  struct Uncertain {
    double value;
    double variance;
  };

  Forward forward(std::span<const float> input) const;
  std::vector<double> encodedVariances(const reference::Encoded& encoded, std::span<const float> input) const;
  double sumVariance(double total, double sumOfSquares, int terms) const;
  bool nearKink(std::span<const float> input, std::span<const float> given) const;
  Uncertain slopeOf(const Forward& pass, std::size_t layer, int row) const;
  std::vector<Uncertain> outputGradients(const Forward& pass, std::span<const float> given, std::size_t batch,
                                         double repeats, Sum& loss) const;
  std::vector<Uncertain> backwardLayer(const Forward& pass, std::size_t layer, const std::vector<Uncertain>& above,
                                       double largestDelta, double repeats, std::vector<Sum>& sums) const;
  Bounded inputGradient(const Forward& pass, const std::vector<Uncertain>& encoded, std::size_t input) const;
  double cellError(int column) const;

  ModelLayout layout_;
  std::vector<double> parameters_;
  bool halves_;
  bool halfSums_ = false;
  bool secondOrder_ = false;
  double unit_;  ///< The largest relative error of one rounding.
  std::optional<Loss> loss_;
};

}  // namespace minidxnn::test
