#pragma once

#include <vector>

#include "bench_measure.hpp"

namespace minidxnn::cli::bench {

// The table appears row by row, as the results come in.
void printTableHead(const Device& device, const Ceilings& ceilings);
void printTableRow(const Measurement& measurement);

void printJson(const Device& device, const std::vector<Measurement>& measurements);

}  // namespace minidxnn::cli::bench
