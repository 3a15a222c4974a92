#include "minidxnn/validate.hpp"

#include <algorithm>
#include <unordered_set>

#include "support/files.hpp"
#include "support/text.hpp"
#include "validate/calls.hpp"
#include "validate/dxc.hpp"

namespace minidxnn {
namespace dxil {
namespace {

/// For each function, a stage other than compute from which it can be reached, or null.
std::vector<const char*> otherStages(const Listing& listing, const ShaderModel& model) {
  std::vector<const char*> stages(listing.functions.size());
  if (model.stage != nullptr) {
    if (model.stage != kComputeStage) std::fill(stages.begin(), stages.end(), model.stage);
    return stages;
  }
  std::unordered_map<std::string_view, std::size_t> indexOf;
  for (std::size_t i = 0; i < listing.functions.size(); ++i) indexOf[listing.functions[i].name] = i;
  std::vector<EntryPoint> pending = listing.metadata.entryPoints();
  while (!pending.empty()) {
    const auto [name, stage] = pending.back();
    pending.pop_back();
    const auto found = indexOf.find(name);
    if (stage == nullptr || stage == kComputeStage || found == indexOf.end() || stages[found->second] != nullptr)
      continue;
    stages[found->second] = stage;
    for (const std::string_view callee : listing.functions[found->second].callees) pending.push_back({callee, stage});
  }
  return stages;
}

/// Gathers the faults of one instruction, each once.
struct CollectingVerdict : cpp::detail::Verdict {
  std::vector<ShaderFinding> findings;

  CollectingVerdict() : Verdict{0, collect} {}

 private:
  static void collect(Verdict& verdict, cpp::detail::Rule rule, const char* pattern, cpp::detail::MessageParts parts) {
    std::vector<ShaderFinding>& findings = static_cast<CollectingVerdict&>(verdict).findings;
    std::string message = cpp::detail::message(pattern, parts);
    if (std::none_of(findings.begin(), findings.end(), [&](const auto& known) { return known.message == message; })) {
      findings.push_back({.rule = nameOf(rule), .message = std::move(message)});
    }
  }
};

/// Text from the listing, fit for a one-line message.
std::string printable(std::string_view text) {
  std::string result(text);
  std::replace_if(
      result.begin(), result.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return result;
}

std::vector<ShaderFinding> findFaults(const Listing& listing) {
  const ShaderModel model = listing.metadata.shaderModel();
  const auto matrixTypes = listing.metadata.matrixTypes();
  const std::vector<const char*> stages = otherStages(listing, model);

  std::vector<ShaderFinding> findings;
  for (std::size_t i = 0; i < listing.functions.size(); ++i) {
    const Facts facts(listing, listing.functions[i]);
    for (const Instruction& instruction : listing.functions[i].instructions) {
      const bool isCall = instruction.kind == Instruction::Kind::LinAlgCall;
      CollectingVerdict verdict;
      if (isCall) checkCall(verdict, instruction, {matrixTypes, facts, model, stages[i]});
      if (instruction.kind == Instruction::Kind::Cast) checkBitcast(verdict, instruction);
      for (ShaderFinding& finding : verdict.findings) {
        const SourceLine source = listing.metadata.sourceOf(instruction.location);
        finding.operation = isCall ? printable(operationOf(instruction)) : "bitcast";
        finding.line = instruction.line;
        finding.sourceFile = printable(source.file);
        finding.sourceLine = source.line;
        findings.push_back(std::move(finding));
      }
    }
  }
  return findings;
}

/// Drops the lines of a listing that the user never sees, and then the repeats that unrolled loops leave.
std::vector<ShaderFinding> bySourceLine(std::vector<ShaderFinding> findings, const std::filesystem::path& source) {
  std::unordered_set<std::string> seen;
  std::vector<ShaderFinding> distinct;
  for (ShaderFinding& finding : findings) {
    finding.line = 0;
    if (finding.sourceFile.ends_with(kDecodedSourceName)) finding.sourceFile = displayName(source);
    const std::string place = finding.sourceFile + ":" + std::to_string(finding.sourceLine) + ":";
    if (seen.insert(place + finding.operation + finding.message).second) distinct.push_back(std::move(finding));
  }
  return distinct;
}

/// Engines give source many other extensions, such as .comp and .usf. No line of a listing starts with #include.
bool isHlslSource(const std::filesystem::path& path, std::string_view text) {
  const std::string extension = suffixOf(path);
  return extension == ".hlsl" || extension == ".hlsli" || extension == ".fx" || text.starts_with("#include") ||
         text.find("\n#include") != std::string_view::npos;
}

/// Each line of the result ends in LF, perhaps after CR.
std::string listingText(std::string_view bytes) {
  std::string text = decodeText(bytes);
  // DOS tools end a file with Ctrl-Z, and DXC's own buffers end with NUL.
  while (!text.empty() && (text.back() == '\x1A' || text.back() == 0)) text.pop_back();
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

std::vector<ShaderFinding> validateText(std::string_view text, const std::filesystem::path& name) {
  try {
    return findFaults(parseListing(text));
  } catch (const ListingError& error) {
    throwFileError(name, std::string("cannot be read as a DXIL listing: ") + error.what());
  }
}

}  // namespace
}  // namespace dxil

std::vector<ShaderFinding> validateListing(std::string_view bytes, const std::filesystem::path& name) {
  return dxil::validateText(dxil::listingText(bytes), name);
}

std::vector<ShaderFinding> validateShader(const std::filesystem::path& path, const ShaderCompileOptions& options) {
  const std::vector<std::byte> bytes = readFile(path, dxil::kMaxListingBytes);
  const std::string_view raw = charactersOf(bytes);
  if (raw.starts_with("\x03\x02\x23\x07")) throwFileError(path, "this is SPIR-V, but the LinAlg rules are DXIL's");
  if (raw.starts_with("DXBC") || raw.starts_with("BC\xC0\xDE")) {
    return validateListing(charactersOf(dxil::disassemble(path)), path);
  }
  const std::string text = dxil::listingText(raw);
  if (!dxil::isHlslSource(path, text)) return dxil::validateText(text, path);
  // DXC for Linux takes UTF-16 for an empty file.
  const auto decoded = raw.find('\0') != std::string_view::npos ? std::optional<std::string_view>(text) : std::nullopt;
  return dxil::bySourceLine(validateListing(charactersOf(dxil::compileToListing(path, options, decoded)), path), path);
}

}  // namespace minidxnn
