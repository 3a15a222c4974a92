#include "texture/filtered/getters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "decoder/curve.hpp"
#include "texture/surface.hpp"

namespace minidxnn::filtered {
namespace {

using namespace portable;

/// What the getters read: three slots for a colour or a normal, and one for the others. The channels follow.
enum Slot {
  kBaseColor = 0,
  kEmissive = 3,
  kNormal = 6,
  kOpacity = 9,
  kRoughness,
  kMetalness,
  kOcclusion,
  kHeight,
  kFirstChannel,
  kSlotCount = kFirstChannel + kMaxTextureChannels,
};

/// A slot is gain * (the channel's value) + bias.
struct Source {
  TextureChannel channel;
  float gain = 1;
  float bias = 0;
};

enum Flag { kBaseColorIsSrgb, kEmissiveIsSrgb, kNormalLacksZ, kCutoff };

/// Where one texture keeps each thing.
class Slots {
 public:
  explicit Slots(std::span<const TextureMap> maps) : sources(kFirstChannel), maps_(surfaceMaps(maps)) {
    for (const int slot :
         {kBaseColor + 0, kBaseColor + 1, kBaseColor + 2, kNormal + 2, +kOpacity, +kRoughness, +kOcclusion}) {
      sources[slot].bias = 1;
    }
    findColor(kBaseColor, kBaseColorIsSrgb, Meaning::BaseColorR);
    findColor(kEmissive, kEmissiveIsSrgb, Meaning::EmissiveR);
    findNormal();
    if (const TextureMap* map = find(kOpacity, Meaning::Opacity)) flags[kCutoff] = map->cutoff;
    if (find(kRoughness, Meaning::Roughness) == nullptr) find(kRoughness, Meaning::Smoothness, -1, 1);
    find(kMetalness, Meaning::Metalness);
    find(kOcclusion, Meaning::Occlusion);
    find(kHeight, Meaning::Height);
    for (const TextureMap& map : maps) {
      for (const TextureChannel& channel : map.channels) sources.push_back({channel});
    }
  }

  std::vector<Source> sources;
  std::array<float, 4> flags{};

 private:
  static Meaning after(Meaning meaning, int steps) { return static_cast<Meaning>(static_cast<int>(meaning) + steps); }

  /// Fills a slot from the first channel with that meaning, and returns its map; null if there is none.
  const TextureMap* find(int slot, Meaning meaning, float gain = 1, float bias = 0) {
    for (const TextureMap& map : maps_) {
      const auto channel = std::ranges::find(map.channels, meaning, &TextureChannel::meaning);
      if (channel == map.channels.end()) continue;
      sources[slot] = {*channel, gain, bias};
      return &map;
    }
    return nullptr;
  }

  /// From red and the two meanings after it, or else the grey after those.
  void findColor(int slot, Flag isSrgb, Meaning red) {
    for (int c = 0; c < 3; ++c) {
      const TextureMap* map = find(slot + c, after(red, c));
      if (map == nullptr) map = find(slot + c, after(red, 3));
      if (map != nullptr) flags[isSrgb] = map->type != SampleType::Float32 ? 1 : 0;
    }
  }

  void findNormal() {
    for (int c = 0; c < 3; ++c) {
      const TextureMap* map = find(kNormal + c, after(Meaning::NormalX, c), 2, -1);
      if (map == nullptr) continue;
      flags[kNormalLacksZ] = c < 2 ? 1 : 0;
      Source& source = sources[kNormal + c];
      if (hasSignedNormals(*map)) source = {source.channel};
      if (c == 1 && map->normals == NormalConvention::DirectX) source = {source.channel, -source.gain, -source.bias};
    }
  }

  std::vector<TextureMap> maps_;
};

/// How the getters come by a texture's numbers: as literals, or from its parameters.
struct Numbers {
  std::function<Expression(int slot)> slot;
  std::function<Expression()> cutoff;
  /// Writes only what a known flag chooses.
  std::function<Expression(Flag, const Expression& ifSet, const Expression& otherwise)> choose;
};

const Parameter& texelParameter() {
  static const Parameter kTexel{Type::Matrix, "texel"};
  return kTexel;
}

Expression sinh(const Expression& x) { return call(x.type, "sinh", {x}); }

Expression literalSlot(const Source& source) {
  const TextureChannel& channel = source.channel;
  if (channel.output < 0) {
    const float value = decoder::offCurve(channel.offset, channel.knee);
    return Expression(source.gain * std::clamp(value, channel.lowest, channel.highest) + source.bias);
  }
  const Expression output =
      texelParameter().value().at(integer(channel.output / 4), Type::Float4).component(channel.output % 4);
  Expression value = Expression(channel.offset) + Expression(channel.scale) * output;
  if (channel.knee > 0) value = Expression(channel.knee) * sinh(value);
  value = call(Type::Float, "clamp", {value, Expression(channel.lowest), Expression(channel.highest)});
  return source.gain == 1 && source.bias == 0 ? value : Expression(source.gain) * value + Expression(source.bias);
}

void writeMeanings(Code& code, std::string_view name, const Numbers& numbers) {
  const auto getter = [&](const char* what, Type type, const std::function<Expression()>& body) {
    code.function(fmt::format("{}_{}", what, name), type, {texelParameter()}, body);
  };
  const auto three = [&](int first) {
    return code.let("stored", vectorOf({numbers.slot(first), numbers.slot(first + 1), numbers.slot(first + 2)}));
  };
  const auto color = [&](int first, Flag isSrgb) {
    const Expression stored = three(first);
    const Expression curved =
        pow(max((stored + Expression(0.055)) / Expression(1.055), Expression(0.0)), Expression(2.4));
    return numbers.choose(isSrgb, mix(stored / Expression(12.92), curved, step(Expression(0.04045), stored)), stored);
  };
  getter("baseColor", Type::Float3, [&] { return color(kBaseColor, kBaseColorIsSrgb); });
  getter("emissive", Type::Float3, [&] { return color(kEmissive, kEmissiveIsSrgb); });
  getter("normal", Type::Float3, [&] {
    const Expression stored = three(kNormal);
    const Expression z =
        sqrt(max(Expression(1.0) - call(Type::Float, "dot", {stored["xy"], stored["xy"]}), Expression(0.0)));
    const Expression whole = numbers.choose(kNormalLacksZ, construct(Type::Float3, {stored["xy"], z}), stored);
    // Opposite normals can average to nothing.
    return call(Type::Float3, "normalize", {whole + literal(std::array{0.0F, 0.0F, 1e-6F})});
  });
  int slot = kOpacity;
  for (const char* what : {"opacity", "roughness", "metalness", "occlusion", "height"}) {
    getter(what, Type::Float, [&] { return numbers.slot(slot++); });
  }
  code.function(fmt::format("cutoff_{}", name), Type::Float, {}, numbers.cutoff);
}

}  // namespace

std::size_t getterParameterCount() { return 1 + 2 * kSlotCount; }

std::vector<float> getterParameters(std::span<const TextureMap> maps) {
  const Slots slots(maps);
  std::vector<float> values(slots.flags.begin(), slots.flags.end());
  for (const auto& [channel, gain, bias] : slots.sources) {
    values.insert(values.end(),
                  {static_cast<float>(std::max(channel.output, 0)), channel.output < 0 ? 0 : channel.scale,
                   channel.offset, channel.knee, channel.lowest, channel.highest, gain, bias});
  }
  values.resize(4 * getterParameterCount());
  return values;
}

bool blends(std::span<const TextureMap> maps) {
  const Slots slots(maps);
  const TextureChannel& opacity = slots.sources[kOpacity].channel;
  return opacity.meaning == Meaning::Opacity && opacity.lowest < 1 && slots.flags[kCutoff] == 0;
}

void writeGetters(Code& code, std::string_view name, std::span<const TextureMap> maps) {
  const Slots slots(maps);
  const Parameter index{Type::Int, "index"};
  code.function(fmt::format("channel_{}", name), Type::Float, {texelParameter(), index}, [&] {
    Expression value = code.variable("value", literalSlot(slots.sources[kFirstChannel]));
    for (int channel = 1; kFirstChannel + channel < std::ssize(slots.sources); ++channel) {
      code.assign(value,
                  select(index.value() < integer(channel), value, literalSlot(slots.sources[kFirstChannel + channel])));
    }
    return value;
  });
  writeMeanings(
      code, name,
      {[&](int slot) { return literalSlot(slots.sources[slot]); }, [&] { return Expression(slots.flags[kCutoff]); },
       [&](Flag flag, const Expression& ifSet, const Expression& otherwise) {
         return slots.flags[flag] > 0 ? ifSet : otherwise;
       }});
}

void writeSharedGetters(Code& code, std::string_view name, const Expression& table, int first) {
  const Parameter index{Type::Int, "index"};
  const std::string slotFunction = fmt::format("slot_{}", name);
  code.function(slotFunction, Type::Float, {texelParameter(), index}, [&] {
    const Expression curve = code.let("curve", table.at(integer(first + 1) + integer(2) * index.value(), Type::Float4));
    const Expression ends = code.let("ends", table.at(integer(first + 2) + integer(2) * index.value(), Type::Float4));
    const Expression output = code.let("output", construct(Type::Int, {curve["x"]}));
    const Expression four = code.let("four", texelParameter().value().at(output >> unsignedInteger(2), Type::Float4));
    const Expression y = code.let("y", curve["z"] + curve["y"] * four.at(output & integer(3), Type::Float));
    const Expression value = select(Expression(0.0) < curve["w"], curve["w"] * sinh(y), y);
    return ends["z"] * call(Type::Float, "clamp", {value, ends["x"], ends["y"]}) + ends["w"];
  });
  const auto slot = [&](const Expression& number) {
    return call(Type::Float, slotFunction, {texelParameter().value(), number});
  };
  code.function(fmt::format("channel_{}", name), Type::Float, {texelParameter(), index},
                [&] { return slot(integer(kFirstChannel) + index.value()); });

  const Expression flags = table.at(integer(first), Type::Float4);
  writeMeanings(code, name,
                {[&](int number) { return slot(integer(number)); }, [&] { return flags.component(kCutoff); },
                 [&](Flag flag, const Expression& ifSet, const Expression& otherwise) {
                   return select(Expression(0.0) < flags.component(flag), ifSet, otherwise);
                 }});
}

}  // namespace minidxnn::filtered
