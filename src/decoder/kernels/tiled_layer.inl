// TiledKernels::layer, for the file that includes this. That defines MDXN_KERNEL, the vectors Ints and Floats with
// their operations, dotUnits, and the shape of a block: kSums vectors of sums, of at most kBlockVectors for each texel.
// storeUnits clamps to a unit of one byte.

inline constexpr std::uint32_t kNeuronLanes = sizeof(Ints) / 4;

template <typename Unit>
MDXN_KERNEL inline auto loadRows(const std::uint32_t* from) {
  if constexpr (std::is_same_v<Unit, float>) {
    return loadFloats(from);
  } else {
    return loadInts(from);
  }
}

/// The neurons from `first` on, kVectors vectors at a time, and then the rest in ever smaller blocks.
template <typename Unit, bool kHidden, std::size_t kVectors>
MDXN_KERNEL void layerBlocks(const KernelLayer& layer, std::size_t first, std::uint8_t* records) {
  constexpr bool kIsFloat = std::is_same_v<Unit, float>;
  using Number = std::conditional_t<kIsFloat, float, std::int32_t>;
  using Vector = decltype(loadRows<Unit>(nullptr));
  constexpr std::size_t kTexels = std::min<std::size_t>(kSums / kVectors, kTileSide);
  constexpr std::size_t kStride = recordBytes(sizeof(Unit));
  const KernelLayer own = layer;  // The stores below might otherwise change it.
  for (; first + kVectors * kNeuronLanes <= own.rows; first += kVectors * kNeuronLanes) {
    for (std::uint8_t* block = records; block < records + kBatch * kStride; block += kTexels * kStride) {
      // With -march=native, GCC 12 gives the plain kernel's sums aligned loads, but aligns the stack only if told to.
      alignas(64) Vector sums[kTexels][kVectors];
      MDXN_UNROLL for (std::size_t texel = 0; texel < kTexels; ++texel) {
        MDXN_UNROLL for (std::size_t v = 0; v < kVectors; ++v) sums[texel][v] = broadcast(Number{0});
      }
      const std::uint32_t* weights = own.weights + first;
      std::size_t group = 0;
#ifdef MDXN_DOTS_BUNDLES
      if constexpr (!kIsFloat) {
        for (; group < own.bundledGroups; group += 2, weights += 2 * own.rows) {
          const std::uint8_t* inputs = block + own.groupOffsets[group];
          MDXN_UNROLL for (std::size_t texel = 0; texel < kTexels; ++texel) {
            const Ints units = broadcast(load<Number>(inputs + texel * kStride));
            const Ints more = broadcast(load<Number>(inputs + texel * kStride, 1));
            MDXN_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
              const std::uint32_t* column = weights + v * kNeuronLanes;
              sums[texel][v] = dotBundles(units, loadInts(column), more, loadInts(column + own.rows), sums[texel][v]);
            }
          }
        }
      }
#endif
      for (; group < own.groups; ++group, weights += own.rows) {
        const std::uint8_t* inputs = block + own.groupOffsets[group];
        MDXN_UNROLL for (std::size_t texel = 0; texel < kTexels; ++texel) {
          const Vector units = broadcast(load<Number>(inputs + texel * kStride));
          MDXN_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
            if constexpr (kIsFloat) {
              sums[texel][v] = multiplyAdd(units, loadFloats(weights + v * kNeuronLanes), sums[texel][v]);
            } else {
              sums[texel][v] = dotUnits(units, loadInts(weights + v * kNeuronLanes), sums[texel][v]);
            }
          }
        }
      }
      MDXN_UNROLL for (std::size_t v = 0; v < kVectors; ++v) {
        const std::size_t row = first + v * kNeuronLanes;
        const Vector multipliers = loadRows<Unit>(own.multipliers + row);
        const Vector addends = loadRows<Unit>(own.addends + row);
        MDXN_UNROLL for (std::size_t texel = 0; texel < kTexels; ++texel) {
          const Vector z = multiplyAdd(sums[texel][v], multipliers, addends);
          void* to = block + texel * kStride + own.resultOffset + row * (kHidden ? sizeof(Unit) : sizeof(Number));
          if constexpr (!kHidden) {
            storeVector(to, z);
          } else if constexpr (kIsFloat) {
            storeVector(to, maximum(z, broadcast(0.0F)));
          } else {
            Ints neuron = shiftRight<tiled::kRescaleShift>(z);
            if constexpr (sizeof(Unit) > 1) neuron = minimum(maximum(neuron, broadcast(0)), broadcast(255));
            storeUnits(static_cast<Unit*>(to), add(neuron, broadcast(kHiddenBias<Unit>)));
          }
        }
      }
    }
  }
  if constexpr (kVectors * kNeuronLanes > std::max(kNeuronLanes, 4U)) {
    layerBlocks<Unit, kHidden, kVectors / 2>(layer, first, records);
  }
}

template <typename Unit>
MDXN_KERNEL void tiledLayer(const KernelLayer& layer, std::uint8_t* records) {
  if (layer.isHidden) return layerBlocks<Unit, true, kBlockVectors>(layer, 0, records);
  layerBlocks<Unit, false, std::min<std::size_t>(kBlockVectors, tiled::kPlanes / kNeuronLanes)>(layer, 0, records);
}

template <typename Unit>
constexpr TiledKernels tiledKernels(bool saturates = false) {
  return {unpackTile<Unit>, gatherRow<Unit>,  tiledLayer<Unit>,  takeSamples<Unit>, std::max(kNeuronLanes, 4U),
          sizeof(Unit),     kInputBias<Unit>, kHiddenBias<Unit>, saturates};
}
