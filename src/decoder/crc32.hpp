#pragma once

#include <array>

#include "decoder/bytes.hpp"

namespace minidxnn::decoder {

/// [n][byte] is the remainder of that byte followed by n zeros, so that 16 bytes are taken at each step.
inline constexpr auto kCrc32Tables = [] {
  std::array<std::array<std::uint32_t, 256>, 16> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320U;
    tables[0][byte] = crc;
  }
  for (std::size_t zeros = 1; zeros < tables.size(); ++zeros) {
    for (std::size_t byte = 0; byte < 256; ++byte) {
      tables[zeros][byte] = tables[zeros - 1][byte] >> 8 ^ tables[0][tables[zeros - 1][byte] & 0xFF];
    }
  }
  return tables;
}();

/// zlib's CRC-32 of some bytes whose own is `crc`, followed by `bytes`.
inline std::uint32_t extendCrc32(std::uint32_t crc, Bytes bytes) {
  const auto remainder = [](std::uint32_t word, std::size_t zeros) {
    return kCrc32Tables[zeros + 3][word & 0xFF] ^ kCrc32Tables[zeros + 2][word >> 8 & 0xFF] ^
           kCrc32Tables[zeros + 1][word >> 16 & 0xFF] ^ kCrc32Tables[zeros][word >> 24];
  };
  crc = ~crc;
  for (; bytes.size() >= 16; bytes = bytes.subspan(16)) {
    const auto word = [&](std::size_t index) { return load<std::uint32_t>(bytes.data(), index); };
    crc = remainder(word(3), 0) ^ remainder(word(2), 4) ^ remainder(word(1), 8) ^ remainder(word(0) ^ crc, 12);
  }
  for (const std::uint8_t byte : bytes) crc = crc >> 8 ^ kCrc32Tables[0][(crc ^ byte) & 0xFF];
  return ~crc;
}

}  // namespace minidxnn::decoder
