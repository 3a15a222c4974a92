// Compiles only if preview.hpp agrees with the DirectX-Headers on the include path. test_preview.py compiles it.

#define CINTERFACE  // So that a method is a member, with an offset.

#include <cstddef>

#include "backends/shader/d3d12/preview.hpp"
#include "minidxnn/packing.hpp"

#define LA(name) D3D12_LINEAR_ALGEBRA_##name
#define SAME_VALUE(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))
#define SAME_SIZE(Ours, Theirs) static_assert(sizeof(Ours) == sizeof(Theirs) && alignof(Ours) == alignof(Theirs))
#define SAME_FIELD(Ours, ours, Theirs, theirs)                      \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(static_cast<Ours*>(nullptr)->ours) == sizeof(static_cast<Theirs*>(nullptr)->theirs))

namespace minidxnn::d3d12::preview {

SAME_VALUE(kSdkVersion, D3D12_PREVIEW_SDK_VERSION);
SAME_VALUE(kShaderModel62, D3D_SHADER_MODEL_6_2);
SAME_VALUE(kShaderModel610, D3D_SHADER_MODEL_6_10);
SAME_VALUE(kTierFeature, D3D12_FEATURE_LINEAR_ALGEBRA_SUPPORT);
SAME_VALUE(kTier1, LA(TIER_1_0));
SAME_SIZE(std::uint32_t, D3D12_FEATURE_DATA_LINEAR_ALGEBRA_SUPPORT);
SAME_VALUE(kOperationFeature, D3D12_FEATURE_LINEAR_ALGEBRA_LINEAR_ALGEBRA_MATRIX_OPERATION_SUPPORT);

// Type::None is in the specification alone.
SAME_VALUE(Type::Float16, LA(DATATYPE_FLOAT16));
SAME_VALUE(Type::Float32, LA(DATATYPE_FLOAT32));
SAME_VALUE(Operation::Construction, LA(OPERATION_TYPE_MATRIX_CONSTRUCTION));
SAME_VALUE(Operation::WaveProduct, LA(OPERATION_TYPE_WAVE_MATRIX_MULTIPLY));
SAME_VALUE(Operation::ThreadProduct, LA(OPERATION_TYPE_THREAD_VECTOR_MATRIX_MULTIPLY));
SAME_VALUE(Operation::OuterProduct, LA(OPERATION_TYPE_THREAD_OUTER_PRODUCT));
SAME_VALUE(Operation::Accumulation, LA(OPERATION_TYPE_ATOMIC_ACCUMULATE_STORE));
SAME_VALUE(kSupported, LA(MULTIPLICATION_SUPPORT_FLAG_SUPPORTED));
SAME_VALUE(kTranspose, LA(MULTIPLICATION_SUPPORT_FLAG_TRANSPOSE));
SAME_VALUE(MatrixLayout::RowMajor, LA(MATRIX_LAYOUT_ROW_MAJOR));
SAME_VALUE(MatrixLayout::ColumnMajor, LA(MATRIX_LAYOUT_COLUMN_MAJOR));
SAME_VALUE(MatrixLayout::MulOptimal, LA(MATRIX_LAYOUT_MUL_OPTIMAL));
SAME_VALUE(MatrixLayout::OuterProductOptimal, LA(MATRIX_LAYOUT_OUTER_PRODUCT_OPTIMAL));

SAME_SIZE(Shape, LA(MATRIX_MULTIPLY_SHAPE));
SAME_FIELD(Shape, m, LA(MATRIX_MULTIPLY_SHAPE), M);
SAME_FIELD(Shape, k, LA(MATRIX_MULTIPLY_SHAPE), K);
SAME_FIELD(Shape, n, LA(MATRIX_MULTIPLY_SHAPE), N);

using TheirQuery = D3D12_FEATURE_DATA_LINEAR_ALGEBRA_MATRIX_OPERATION_SUPPORT;
#define SAME_IN_QUERY(ours, theirs) SAME_FIELD(OperationQuery, ours, TheirQuery, theirs)
SAME_SIZE(OperationQuery, TheirQuery);
SAME_IN_QUERY(operation, OperationType);
SAME_IN_QUERY(largest, ThreadGroupMatrixMultiply);
SAME_IN_QUERY(construction.type, MatrixConstruction.ComponentType);
SAME_IN_QUERY(construction.waveSize, MatrixConstruction.WaveSize);
SAME_IN_QUERY(construction.least.m, MatrixConstruction.MinM);
SAME_IN_QUERY(construction.least.k, MatrixConstruction.MinK);
SAME_IN_QUERY(construction.least.n, MatrixConstruction.MinN);
SAME_IN_QUERY(waveProduct.waveSize, WaveMatrixMultiply.Inputs.WaveSize);
SAME_IN_QUERY(waveProduct.a, WaveMatrixMultiply.Inputs.MatrixAComponentType);
SAME_IN_QUERY(waveProduct.b, WaveMatrixMultiply.Inputs.MatrixBComponentType);
SAME_IN_QUERY(waveProduct.accumulator, WaveMatrixMultiply.Inputs.AccumulatorComponentType);
SAME_IN_QUERY(waveProduct.flags, WaveMatrixMultiply.SupportFlags);
SAME_IN_QUERY(waveProduct.shapeCount, WaveMatrixMultiply.NumShapes);
SAME_IN_QUERY(waveProduct.shapes, WaveMatrixMultiply.Shapes);
SAME_IN_QUERY(threadProduct.vector, ThreadVectorMatrixMultiply.VectorInputType);
SAME_IN_QUERY(threadProduct.matrix, ThreadVectorMatrixMultiply.MatrixInputType);
SAME_IN_QUERY(threadProduct.bias, ThreadVectorMatrixMultiply.BiasInputType);
SAME_IN_QUERY(threadProduct.result, ThreadVectorMatrixMultiply.VectorResultType);
SAME_IN_QUERY(threadProduct.flags, ThreadVectorMatrixMultiply.SupportFlags);
SAME_IN_QUERY(outerProduct.input, ThreadOuterProductSupport.InputComponentType);
SAME_IN_QUERY(outerProduct.result, ThreadOuterProductSupport.ResultComponentType);
SAME_IN_QUERY(outerProduct.supported, ThreadOuterProductSupport.Supported);
SAME_IN_QUERY(accumulation.type, AccumulateStore.ComponentType);
SAME_IN_QUERY(accumulation.inBuffers, AccumulateStore.RWByteAddressBufferSupported);
SAME_IN_QUERY(accumulation.inGroupshared, AccumulateStore.GroupSharedSupported);

#define SAME_IN_CONVERSION(ours, theirs) SAME_FIELD(Conversion, ours, LA(MATRIX_CONVERSION_INFO), theirs)
SAME_SIZE(Conversion, LA(MATRIX_CONVERSION_INFO));
SAME_SIZE(Destination, LA(MATRIX_CONVERSION_DEST_INFO));
SAME_IN_CONVERSION(to.size, DestInfo.DestSize);
SAME_IN_CONVERSION(to.layout, DestInfo.DestLayout);
SAME_IN_CONVERSION(to.stride, DestInfo.DestStride);
SAME_IN_CONVERSION(to.rows, DestInfo.NumRows);
SAME_IN_CONVERSION(to.columns, DestInfo.NumColumns);
SAME_IN_CONVERSION(to.type, DestInfo.DestDataType);
SAME_IN_CONVERSION(from.size, SrcInfo.SrcSize);
SAME_IN_CONVERSION(from.type, SrcInfo.SrcDataType);
SAME_IN_CONVERSION(from.layout, SrcInfo.SrcLayout);
SAME_IN_CONVERSION(from.stride, SrcInfo.SrcStride);
SAME_IN_CONVERSION(toAddress, DataDesc.DestVA);
SAME_IN_CONVERSION(fromAddress, DataDesc.SrcVA);

SAME_VALUE(SizeQuery::kSlot * sizeof(void*),
           offsetof(ID3D12DevicePreviewVtbl, GetLinearAlgebraMatrixConversionDestinationInfo));
SAME_VALUE(ConvertCommand::kSlot * sizeof(void*),
           offsetof(ID3D12GraphicsCommandListPreviewVtbl, ConvertLinearAlgebraMatrix));
static_assert(std::is_same_v<decltype(ID3D12DevicePreviewVtbl::GetLinearAlgebraMatrixConversionDestinationInfo),
                             void (*)(ID3D12DevicePreview*, LA(MATRIX_CONVERSION_DEST_INFO)*)>);
static_assert(std::is_same_v<decltype(ID3D12GraphicsCommandListPreviewVtbl::ConvertLinearAlgebraMatrix),
                             void (*)(ID3D12GraphicsCommandListPreview*, const LA(MATRIX_CONVERSION_INFO)*, UINT)>);
static_assert(ConstexprIsEqualGUID(kSizeQueryId, uuidof<ID3D12DevicePreview>()));
static_assert(ConstexprIsEqualGUID(kConvertCommandId, uuidof<ID3D12GraphicsCommandListPreview>()));

}  // namespace minidxnn::d3d12::preview

// The header's id of this feature is no constant expression.
int main() { return minidxnn::d3d12::preview::kExperimentalShaderModels == D3D12ExperimentalShaderModels ? 0 : 1; }
