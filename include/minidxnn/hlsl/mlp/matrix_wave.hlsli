// The matrix path of wave matrices, for compute shaders in which the whole group makes each call together.
//
// A wave's samples are the rows of one matrix, so a layer is a matrix product. The group fetches each block of weights
// into groupshared memory once for all its waves, filling up the tiles at the matrix's edge with zeros. A weight gradient
// is a product too, over the group's samples and in fp32, so the group adds to each weight once.
//
// Operands are fp16. A network with fp32 weights takes the plain path.

namespace impl {

template <typename Operand>
struct WaveProducts : PlainPath {};

template <>
struct WaveProducts<half> : HalfProducts {};

// `add` adds an outer product to a matrix, and if asked its left factor to `biasSums`, which is a BiasRef or NoBias.
template <typename Operand>
struct WaveGradients {
  template <typename X, int N>
  static void addToBiases(NoBias, MININN_IN(Values<X, N>)) {}

  template <typename T, typename X, int N>
  static void addToBiases(BiasRef<RWByteAddressBuffer, T> sums, MININN_IN(Values<X, N>) values) {
    PlainPath::addVector<T, 16>(sums.buffer, sums.offset, values);
  }

  template <MININN_MATRIX_PARAMETERS, typename Bias>
  static void add(MININN_MATRIX sums, Bias biasSums, bool toBiases, MININN_IN(Values<Operand, ROWS>) left,
                  MININN_IN(Values<Operand, COLUMNS>) right) {
    PlainPath::addOuterProduct(sums, left, right);
    if (toBiases) addToBiases(biasSums, left);
  }
};

template <>
struct WaveGradients<half> : HalfGradients {};

struct Path {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    return WaveProducts<T>::template multiply<Sum>(weights, x, bias);
  }

  // For a network that has gradients for its biases alone. Otherwise they come with the weights'.
  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<X, N>) values) {
    PlainPath::addVector<T, ALIGNMENT>(buffer, offset, values);
  }
};

}  // namespace impl
