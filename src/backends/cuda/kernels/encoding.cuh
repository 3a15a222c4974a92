#pragma once

// A model's encoding: its components, one after another. Each has
//
//   encode             stores its columns;
//   addInputGradient   adds this lane's share of dL/d(inputs), from the gradients of its columns;
//   scatter            adds to the gradients of its table.
//
// Given a direction, each works on the derivative of the columns along it instead. Every lane must call them.

#include "formula_encoding.cuh"
#include "grid_encoding.cuh"
#if MINIDXNN_LATENT_ENCODING
#include "latent_encoding.cuh"
#endif

namespace minidxnn::cuda {

struct Encoding {
  template <typename Direction = Undirected>
  static INLINE void encode(const PassArguments& pass, const Coordinates& input, const StagedSample& encoded,
                            const Direction& direction = {}) {
    forEachComponent([&](auto component) { component.encode(pass, input, direction, encoded); });
  }

  /// This lane's share of the input's gradient.
  template <typename Direction = Undirected>
  static INLINE Coordinates inputGradient(const PassArguments& pass, const Coordinates& input,
                                          const StagedSample& gradients, const Direction& direction = {}) {
    Coordinates share{};
    forEachComponent([&](auto component) { component.addInputGradient(pass, input, direction, gradients, share); });
    return share;
  }

  template <typename Direction = Undirected>
  static INLINE void scatter(const PassArguments& pass, const Coordinates& input, const StagedSample& gradients,
                             const Direction& direction = {}) {
    forEachComponent([&](auto component) { component.scatter(pass, input, direction, gradients); });
  }

 private:
  /// Grids go first, so that their loads wait for no store.
  template <int kIndex = 0, typename Visit>
  static INLINE void forEachComponent(Visit visit) {
#if MINIDXNN_LATENT_ENCODING
    visit(LatentEncoding{});
#else
    if constexpr (kIndex < kGridCount) {
      visit(GridEncoding<kIndex>{});
    } else {
      visit(FormulaEncoding<kIndex - kGridCount>{});
    }
    if constexpr (kIndex + 1 < kGridCount + kFormulaCount) forEachComponent<kIndex + 1>(visit);
#endif
  }
};

}  // namespace minidxnn::cuda
