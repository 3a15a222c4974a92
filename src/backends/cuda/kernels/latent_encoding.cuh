#pragma once

// The codec's quantised grids. The image's size is an argument, so that one kernel serves textures of every size.

#include "encoding_lanes.cuh"

namespace minidxnn::cuda {

struct LatentEncoding {
  static INLINE void encode(const PassArguments& pass, const Coordinates& input, Undirected /*direction*/,
                            const StagedSample& encoded) {
    const Texel texel = texelAt(pass, input);
    encodeFrom<0>(pass, texel, encoded);

    const int position[3]{texel.x, texel.y, texel.mip};
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      UNROLL for (int pair = 0; pair < formulas::kPhases; pair += 2) {
        const int phase = pair + isSecondLane();
        const bool hot = (position[axis] & (formulas::kPhases - 1)) == phase;
        encoded[kFirstPhaseColumn + axis * formulas::kPhases + phase] = hot ? part(kHalfOnes, 0) : Half{};
      }
    }
  }

  static INLINE void scatter(const PassArguments& pass, const Coordinates& input, Undirected /*direction*/,
                             const StagedSample& gradients) {
    scatterFrom<0>(pass, texelAt(pass, input), gradients);
  }

  // The inputs only choose a texel, so every derivative by them is zero.
  static INLINE void encode(const PassArguments& /*pass*/, const Coordinates& /*input*/,
                            const Coordinates& /*direction*/, const StagedSample& encoded) {
    UNROLL for (int column = 0; column < kEncodedColumns; ++column) {
      if (!isSecondLane()) encoded[column] = Half{};
    }
  }
  static INLINE void scatter(const PassArguments& /*pass*/, const Coordinates& /*input*/,
                             const Coordinates& /*direction*/, const StagedSample& /*gradients*/) {}
  template <typename Direction>
  static INLINE void addInputGradient(const PassArguments& /*pass*/, const Coordinates& /*input*/,
                                      const Direction& /*direction*/, const StagedSample& /*gradients*/,
                                      Coordinates& /*share*/) {}

 private:
  struct Texel {
    int x;
    int y;
    int mip;
  };

  struct Tap {
    unsigned latent;  ///< The index of the cell's first.
    int column;       ///< Where its features lie among the encoded values.
    float weight;
  };

  static INLINE Texel texelAt(const PassArguments& pass, const Coordinates& input) {
    const int mip = kInputs == 3 ? formulas::nearestMip(input.at[kInputs - 1], pass.mips) : 0;
    return {formulas::texelAt(input.at[0], formulas::mipSize(pass.imageWidth, mip), kWrap),
            formulas::texelAt(input.at[1], formulas::mipSize(pass.imageHeight, mip), kWrap), mip};
  }

  /// The sample's two lanes take alternate taps.
  template <int kGrid, typename Visit>
  static INLINE void forEachTap(const PassArguments& pass, const Texel& texel, Visit visit) {
    constexpr LatentGrid kShape = kLatentGrids[kGrid];
    const MipTable table = pass.mipTables[texel.mip * kLatentGridCount + kGrid];
    const int mipsBelow = texel.mip & (kShape.mipsPerTable - 1);
    const auto spanOf = [&](int position, int imageSize) {
      const int tableSize = formulas::mipSize(imageSize, texel.mip - mipsBelow);
      return formulas::latentSpan(position, mipsBelow, tableSize, kShape.log2CellSize, kShape.taps);
    };
    const formulas::LatentSpan spanX = spanOf(texel.x, pass.imageWidth);
    const formulas::LatentSpan spanY = spanOf(texel.y, pass.imageHeight);

    const int side = formulas::tapsPerAxis(kShape.taps);
    UNROLL for (int even = 0; even < side * side; even += 2) {
      // With an odd number of taps, the second lane ends by repeating the first one's, with no weight.
      const int odd = even + 1 < side * side ? even + 1 : even;
      const int tapX = isSecondLane() ? odd % side : even % side;
      const int tapY = isSecondLane() ? odd / side : even / side;
      const formulas::LatentTap tap =
          formulas::latentTap(spanX, spanY, tapX, tapY, table.cellsX, table.cellsY, kShape.taps, kWrap);
      const unsigned cell = static_cast<unsigned>(tap.y) * table.cellsX + tap.x;
      visit(Tap{table.offset + cell * kShape.features, kShape.firstColumn + tap.slot * kShape.features,
                isSecondLane() && odd == even ? 0.0F : tap.weight});
    }
  }

  template <int kGrid>
  static INLINE void encodeFrom(const PassArguments& pass, const Texel& texel, const StagedSample& encoded) {
    if constexpr (kGrid < kLatentGridCount) {
      constexpr LatentGrid kShape = kLatentGrids[kGrid];
      constexpr bool kEvenColumn = kShape.firstColumn % 2 == 0;
      using Cell = Features<kShape.features>;
      const auto load = [&](const Tap& tap) { return Cell::template load<kShape.alignment>(pass.tables + tap.latent); };

      if constexpr (kShape.taps == formulas::kBilinear) {
        Cell blend{};
        forEachTap<kGrid>(pass, texel, [&](const Tap& tap) { blend.addWeighted(load(tap), tap.weight); });
        blend.addOtherLane();
        if (!isSecondLane()) encoded.store<kEvenColumn>(kShape.firstColumn, blend);
      } else {
        forEachTap<kGrid>(pass, texel, [&](const Tap& tap) {
          if (tap.weight != 0) encoded.store<kEvenColumn>(tap.column, load(tap));
        });
      }
      encodeFrom<kGrid + 1>(pass, texel, encoded);
    }
  }

  template <int kGrid>
  static INLINE void scatterFrom(const PassArguments& pass, const Texel& texel, const StagedSample& gradients) {
    if constexpr (kGrid < kLatentGridCount) {
      forEachTap<kGrid>(pass, texel, [&](const Tap& tap) {
        scatterFeatures<kLatentGrids[kGrid].features>(pass.tableGradients, tap.latent, gradients, tap.column,
                                                      tap.weight);
      });
      scatterFrom<kGrid + 1>(pass, texel, gradients);
    }
  }
};

}  // namespace minidxnn::cuda
