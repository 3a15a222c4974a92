// Each case breaks the one rule that its comment names. check_diagnostics.cmake compiles this file once, and looks
// for every one of those names, and no other. With RIGHT defined, the file must compile. It also stands for programs
// that bring their own half type.

#include <cstdint>

namespace theirs {
class Half {
 public:
  Half() : bits_(0) {}
  explicit Half(float value);
  operator float() const;

 private:
  std::uint16_t bits_;
};
}  // namespace theirs

#define MINIDXNN_CPP_FALLBACK_HALF_TYPE theirs::Half
#include "minidxnn/cpp/hlsl_compat.hpp"

#ifdef RIGHT
#define PICK(wrong, right) right
#else
#define PICK(wrong, right) wrong
#endif

using namespace dx::linalg;
constexpr auto F16 = ComponentType::F16, F32 = ComponentType::F32;
constexpr auto A = MatrixUse::A, B = MatrixUse::B, Sum = MatrixUse::Accumulator;
constexpr auto Thread = MatrixScope::Thread, Wave = MatrixScope::Wave;
constexpr auto RowMajor = MatrixLayout::RowMajor;

ByteAddressBuffer in;
RWByteAddressBuffer out;
groupshared float floats[256];
groupshared half halves[256];

Matrix<F16, 8, 8, A, Thread> weights;
Matrix<F16, 8, 8, A, Wave> a;
Matrix<F16, 8, 8, B, Wave> b;
Matrix<F16, 8, 8, Sum, Wave> sum;
vector<half, 8> x;

float ownHalf() { return dot(max(exp(x) * 0.5, -x), select(x < 1, x, 2)) + half2(1, 2)[0] + asfloat16(asuint16(x[0])); }

// [component-type]
Matrix<PICK(ComponentEnum(1), F16), 8, 8, A, Wave> componentType;
// [matrix-type]
Matrix<F16, PICK(0, 1), 8, A, Wave> matrixType;
// [k-dimension]
Matrix<F16, 8, PICK(2, 4), A, Thread> kDimension;
// [matrix-use]
void matrixUse() { sum.MultiplyAccumulate(PICK(b, a), b); }
// [cooperative-scope]
void cooperativeScope() { PICK(weights, a).Store(halves, 0, 8, RowMajor); }
// [thread-scope]
void threadScope() { Multiply<half>(PICK(a, weights), x); }
// [same-scope]
void sameScope() { (void)Multiply(a, Matrix<F16, 8, 8, B, PICK(MatrixScope::ThreadGroup, Wave)>()); }
// [multiply-k]
void multiplyK() { (void)Multiply<F32>(a, Matrix<F16, PICK(16, 8), 8, B, Wave>()); }
// [multiply-shape]
void multiplyShape() { sum.MultiplyAccumulate(a, Matrix<F16, 8, PICK(16, 8), B, Wave>()); }
// [accumulate-shape]
void accumulateShape() { sum.Accumulate(Matrix<F16, 8, PICK(16, 8), B, Wave>()); }
// [element-access]
void elementAccess() { a.Cast<PICK(ComponentType::I8, F32)>().Get(0); }
// [vector-length]
void vectorLength() { MultiplyAdd<half>(weights, x, vector<half, PICK(9, 8)>()); }
// [vector-type]
void vectorType() { (void)OuterProduct<PICK(F32, F16)>(x, x); }
// [layout]
void layout() { (void)decltype(weights)::Load<PICK(MatrixLayoutEnum(6), RowMajor)>(in, 0, 16); }
// [align-argument]
void alignArgument() { InterlockedAccumulate<PICK(32, 64)>(out, 0, x); }
// [buffer-kind]
void bufferKind() { (void)decltype(weights)::Load<RowMajor>(PICK(out, in), 0, 16); }
// [groupshared-type]
void groupsharedType() { a.Store(PICK(floats, halves), 0, 8, RowMajor); }
