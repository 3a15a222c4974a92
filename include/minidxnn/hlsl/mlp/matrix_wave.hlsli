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

template <typename Operand>
struct WaveGradients : PlainPath {};

template <>
struct WaveGradients<half> : HalfGradients {};

struct Path {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    return WaveProducts<T>::template multiply<Sum>(weights, x, bias);
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(Values<X, ROWS>) left,
                              MININN_IN(Values<X, COLUMNS>) right) {
    WaveGradients<X>::addOuterProduct(sums, left, right);
  }

  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<X, N>) values) {
    WaveGradients<X>::template addVector<T, ALIGNMENT>(buffer, offset, values);
  }
};

}  // namespace impl
