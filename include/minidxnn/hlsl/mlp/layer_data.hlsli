// Layer descriptors: a network's shape and types, its buffers, and its activations. docs/hlsl.md lists the parameters.

// The parameters that every descriptor ends with.
#define MININN_TAIL_PARAMETERS                                                                  \
  typename ActivationHiddenT = IdentityActivation, typename ActivationLastT = IdentityActivation, \
  impl::ComponentEnum ACT = W, uint WEIGHT_MATRIX_ALIGNMENT = 128,                              \
  uint WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT = 16, uint BIAS_VECTOR_ALIGNMENT = 128, uint SKIP_LAYER = 0
#define MININN_TAIL \
  ActivationHiddenT, ActivationLastT, ACT, WEIGHT_MATRIX_ALIGNMENT, WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT, \
  BIAS_VECTOR_ALIGNMENT, SKIP_LAYER
#define MININN_IS_ALIGNMENT(value) ((value) >= 16 && ((value) & ((value)-1)) == 0)

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM,
          CacheMethod CACHE_W, typename WBuffer, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          CacheMethod CACHE_WG = NO_CACHE, typename WGBuffer = WBuffer, impl::ComponentEnum WG = W,
          CacheMethod CACHE_B = NO_CACHE, typename BBuffer = WBuffer, impl::ComponentEnum B = W,
          CacheMethod CACHE_BG = NO_CACHE, typename BGBuffer = BBuffer, impl::ComponentEnum BG = B,
          impl::ComponentEnum ACC = W,
          CacheMethod CACHE_Z = NO_CACHE, typename ZBuffer = WBuffer, impl::ComponentEnum Z = W,
          MININN_TAIL_PARAMETERS>
struct LayerDataRefImpl {
  MININN_REQUIRE(NUM_LAYERS >= 1, "mlp.hlsl: NUM_LAYERS counts the output layer too, so it is at least 1");
  MININN_REQUIRE(NUM_LAYERS == 1 || HIDDEN_LAYER_DIM >= 1, "mlp.hlsl: HIDDEN_LAYER_DIM must be at least 1");
  MININN_REQUIRE(MININN_IS_ALIGNMENT(WEIGHT_MATRIX_ALIGNMENT) && MININN_IS_ALIGNMENT(BIAS_VECTOR_ALIGNMENT) &&
                     MININN_IS_ALIGNMENT(WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT),
                 "mlp.hlsl: each alignment must be a power of two, and at least 16");
  MININN_REQUIRE(SKIP_LAYER == 0 || SKIP_LAYER + 1 < NUM_LAYERS,
                 "mlp.hlsl: SKIP_LAYER must be 0, or a hidden layer after the first");

  static const bool HAS_BIAS = CACHE_B == CACHE;
  static const uint NUM_BACKBONE_LAYERS = NUM_LAYERS - 1;

  // Internal.
  static const bool HAS_LOGITS = CACHE_Z == CACHE;
  static const int HIDDEN = HIDDEN_LAYER_DIM;
  static const uint SKIP = SKIP_LAYER;
  static const impl::LayoutEnum GRADIENT_LAYOUT =
      (impl::LayoutEnum)MININN_PICK(impl::IsLinear<LAYOUT>::VALUE, LAYOUT, dx::linalg::MatrixLayout::OuterProductOptimal);
  using HiddenActivation = ActivationHiddenT;
  using Weight = typename impl::Component<W>::Type;
  using Sum = typename impl::Component<ACC>::Type;
  using Value = typename impl::Component<ACT>::Type;

  MatrixData<CACHE_W, WBuffer, Weight, LAYOUT, WEIGHT_MATRIX_ALIGNMENT,
             WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT, SKIP_LAYER != 0> m_weight;
  MatrixData<CACHE_WG, WGBuffer, typename impl::Component<WG>::Type, GRADIENT_LAYOUT, WEIGHT_MATRIX_ALIGNMENT,
             WEIGHT_MATRIX_VECTOR_STRIDE_ALIGNMENT, SKIP_LAYER != 0> m_weightGradCache;
  VectorData<CACHE_B, BBuffer, typename impl::Component<B>::Type, HIDDEN, BIAS_VECTOR_ALIGNMENT> m_bias;
  VectorData<CACHE_BG, BGBuffer, typename impl::Component<BG>::Type, HIDDEN, BIAS_VECTOR_ALIGNMENT> m_biasGradCache;
  VectorData<CACHE_Z, ZBuffer, typename impl::Component<Z>::Type, HIDDEN, BIAS_VECTOR_ALIGNMENT> m_logitsCache;
  ActivationHiddenT m_activationHidden;
  ActivationLastT m_activationLast;

  // `matrixSize` is the bytes of the first matrix and of one hidden matrix; offsets are bytes too. The setter of a
  // buffer that the descriptor lacks takes anything, and does nothing.
  template <typename Buffer = WBuffer>
  void setWeightData(MININN_FORWARDED(Buffer) buffer, uint2 matrixSize, uint startOffset = 0) {
    m_weight.set(buffer, matrixSize, startOffset);
  }

  template <typename Buffer = WGBuffer>
  void setWeightGradientCache(MININN_FORWARDED(Buffer) buffer, uint2 matrixSize, uint startOffset = 0) {
    m_weightGradCache.set(buffer, matrixSize, startOffset);
  }

  template <typename Buffer = BBuffer>
  void setBiasData(MININN_FORWARDED(Buffer) buffer, uint startOffset = 0) {
    m_bias.set(buffer, startOffset);
  }

  template <typename Buffer = BGBuffer>
  void setBiasGradientCache(MININN_FORWARDED(Buffer) buffer, uint startOffset = 0) {
    m_biasGradCache.set(buffer, startOffset);
  }

  // Each sample needs its own `startOffset`.
  template <typename Buffer = ZBuffer>
  void setLogitsCache(MININN_FORWARDED(Buffer) buffer, uint startOffset = 0) {
    m_logitsCache.set(buffer, startOffset);
  }
};

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, typename WBuffer, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          bool HAS_BIAS, typename BBuffer, impl::ComponentEnum B = W, impl::ComponentEnum ACC = W,
          MININN_TAIL_PARAMETERS>
using InferenceLayerDataRefImpl =
    LayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, CACHE, WBuffer, W, LAYOUT, NO_CACHE, WBuffer, W,
                     (CacheMethod)HAS_BIAS, BBuffer, B, NO_CACHE, BBuffer, B, ACC, NO_CACHE, WBuffer, W,
                     MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, typename WBuffer, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum WG, bool HAS_BIAS, typename BBuffer, impl::ComponentEnum B = W,
          impl::ComponentEnum BG = B, impl::ComponentEnum ACC = W, impl::ComponentEnum Z = W, MININN_TAIL_PARAMETERS>
using TrainingLayerDataRefImpl =
    LayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, CACHE, WBuffer, W, LAYOUT, CACHE, RWByteAddressBuffer, WG,
                     (CacheMethod)HAS_BIAS, BBuffer, B, (CacheMethod)HAS_BIAS, RWByteAddressBuffer, BG,
                     ACC, CACHE, RWByteAddressBuffer, Z, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum B = W, impl::ComponentEnum ACC = W, MININN_TAIL_PARAMETERS>
using InferenceLayerDataRef = InferenceLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, ByteAddressBuffer, W, LAYOUT,
                                                        true, ByteAddressBuffer, B, ACC, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum ACC = W, MININN_TAIL_PARAMETERS>
using InferenceLayerDataRefNoBias = InferenceLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, ByteAddressBuffer, W,
                                                              LAYOUT, false, ByteAddressBuffer, W, ACC, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum B = W, impl::ComponentEnum ACC = W, MININN_TAIL_PARAMETERS>
using RWInferenceLayerDataRef = InferenceLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, RWByteAddressBuffer, W, LAYOUT,
                                                          true, RWByteAddressBuffer, B, ACC, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum ACC = W, MININN_TAIL_PARAMETERS>
using RWInferenceLayerDataRefNoBias =
    InferenceLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, RWByteAddressBuffer, W, LAYOUT, false, RWByteAddressBuffer,
                              W, ACC, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum WG, impl::ComponentEnum B = W, impl::ComponentEnum BG = B, impl::ComponentEnum ACC = W,
          impl::ComponentEnum Z = W, MININN_TAIL_PARAMETERS>
using TrainingLayerDataRef = TrainingLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, ByteAddressBuffer, W, LAYOUT, WG,
                                                      true, ByteAddressBuffer, B, BG, ACC, Z, MININN_TAIL>;

template <uint NUM_LAYERS, int HIDDEN_LAYER_DIM, impl::ComponentEnum W, impl::LayoutEnum LAYOUT,
          impl::ComponentEnum WG, impl::ComponentEnum ACC = W, impl::ComponentEnum Z = W, MININN_TAIL_PARAMETERS>
using TrainingLayerDataRefNoBias = TrainingLayerDataRefImpl<NUM_LAYERS, HIDDEN_LAYER_DIM, ByteAddressBuffer, W, LAYOUT,
                                                            WG, false, ByteAddressBuffer, W, W, ACC, Z, MININN_TAIL>;

#undef MININN_TAIL_PARAMETERS
#undef MININN_TAIL
#undef MININN_IS_ALIGNMENT
