// A part in the numbers that a file stores: the units of its layers, its gains and its codes.

#include <algorithm>

#include "texture/encoder/part_training.hpp"
#include "texture/samples.hpp"

namespace minidxnn::encoder {

using namespace tiled;

PartTraining::TapGains PartTraining::tapGains() const {
  TapGains gains{};
  for (int level = 0; level < 2; ++level) {
    for (int feature = 0; feature < kTapFeatures; ++feature) {
      int widest = 1;
      for (const TileWidths& entry : palette_.entries()) widest = std::max<int>(widest, entry[level][feature]);
      // Weights share their precision best where a tap's unit is a plane's.
      const int wanted = std::max(static_cast<int>(step_.tapScales[level][feature] * kUnit / 2), 1);
      gains[level][feature] =
          static_cast<std::uint8_t>(shop_.integer ? std::min(wanted, 127 / ((1 << widest) - 1)) : 1);
    }
  }
  return gains;
}

Units PartTraining::unitsOf(const TapGains& tapGains) const {
  Units units;
  for (int input = 0; input < kInputs; ++input) {
    if ((layout_.liveInputs >> input & 1) == 0) continue;
    const int level = input < kFirstNeighbourInput ? 1 : 0;
    const int feature = level == 0 && input % kTapFeatures == kNeighbourFeatures
                            ? (input - kFirstNeighbourInput) / kTapFeatures
                            : input % kTapFeatures;
    const bool isTap = input >= kPlanes && feature < kTapFeatures;
    units.inputs.push_back(isTap ? step_.tapScales[level][feature] / (2.0F * tapGains[level][feature]) : 1 / kUnit);
  }
  for (std::size_t i = 0; i < part_.outputs.size(); ++i) {
    const Output& output = part_.outputs[i];
    const OutputScale& scale = step_.outputs[i];
    units.outputs.push_back({scale.quantum, scale.low - output.low * topOf(output.type) * scale.quantum,
                             output.type == SampleType::Uint8 ? kRescaleShift : kRescaleShift - 8});
  }
  return units;
}

TiledPart PartTraining::finish(std::vector<TextureMap>& maps) {
  TiledPart stored{.liveInputs = layout_.liveInputs,
                   .tapGains = tapGains(),
                   .palette = palette_.entries(),
                   .mips = std::vector<TiledLatents>(layout_.mips)};
  std::copy_n(layout_.features, kLevels, stored.features.begin());
  std::copy(quantizers_.baseWidths.begin(), quantizers_.baseWidths.end(), stored.baseBits.begin());
  if (shop_.integer) {
    network_.round(1);
    stored.layers = network_.integerLayers();
  } else {
    stored.layers = network_.floatLayers(unitsOf(stored.tapGains));
    for (std::size_t i = 0; i < part_.outputs.size(); ++i) {
      const Output& output = part_.outputs[i];
      for (TextureChannel& channel : maps[output.map].channels) {
        if (channel.output != static_cast<int>(part_.firstOutput + i)) continue;
        channel.scale = static_cast<float>(output.span / outputScales_[i]);
        channel.offset = static_cast<float>(output.low + output.span * components_.outputOffset[i]);
      }
    }
  }

  wanted_ = std::vector<float>();
  const std::vector<Latent> latents = trainer_->takeLatents();
  trainer_.reset();
  for (int mip = 0; mip < layout_.mips; ++mip) {
    TiledLatents& to = stored.mips[mip];
    const auto modes = palette_.modes().begin() + layout_.mip[mip].tiles.first;
    to.modes.assign(modes, modes + static_cast<std::ptrdiff_t>(countOf(layout_.mip[mip].tiles)));
    for (int level = 0; level < kLevels; ++level) {
      for (int feature = 0; feature < layout_.features[level]; ++feature)
        to.gains[level][feature] =
            step_.mips[mip].gains[level][feature] * kUnit / 2 * (shop_.integer ? 1 << kGainShift : 1);
      to.codes[level] = codesOf(stored, latents, mip, level);
    }
  }
  return stored;
}

std::vector<std::uint8_t> PartTraining::codesOf(const TiledPart& stored, std::span<const Latent> latents, int mip,
                                                int level) const {
  const int features = layout_.features[level];
  const int cells = groupCells(level);
  const Grid& places = layout_.mip[mip].places(level);
  const auto& modes = stored.mips[mip].modes;
  std::vector<std::uint8_t> all(countOf(places) * features * cells);
  shop_.pool.forEach(places.down, [&](std::size_t row, int /*thread*/) {
    for (std::size_t place = row * places.across, end = place + places.across; place < end; ++place) {
      std::uint8_t* codes = all.data() + place * features * cells;
      for (int feature = 0; feature < features; ++feature, codes += cells) {
        const int count =
            1 << (level == kBase ? stored.baseBits[feature] : stored.palette[modes[place]][level][feature]);
        if (count == 1) continue;
        const Latent* const from = &latents[packing_.at(level, places.first + place, feature)];
        for (int i = 0; i < cells; ++i)
          codes[i] =
              static_cast<std::uint8_t>(std::clamp(static_cast<std::int8_t>(from[i] >> 8) + count / 2, 0, count - 1));
      }
    }
  });
  return all;
}

}  // namespace minidxnn::encoder
