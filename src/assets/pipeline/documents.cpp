#include "assets/pipeline/documents.hpp"

#include <set>

namespace minidxnn::pipeline {
namespace {

constexpr std::size_t kMaxDepth = 64;
constexpr std::size_t kMaxValues = 20'000'000;

/// Reads a document without keeping it. The parser's own callback would take quadratic time on a list of objects.
class Survey : public Json::json_sax_t {
 public:
  explicit Survey(bool refuseRepeatedKeys) : refuseRepeatedKeys_(refuseRepeatedKeys) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(string_t& name) override {
    require(!refuseRepeatedKeys_ || keys_.back().insert(name).second, "\"{:.80}\" is given twice in one object", name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    const std::string_view what = error.what();
    throw ArgumentError(fmt::format("it is not JSON: {:.240}", what.substr(what.find("] ") + 2)));
  }

 private:
  bool count() {
    require(++values_ <= kMaxValues, "its JSON has more than the limit of {} values", kMaxValues);
    return true;
  }
  bool enter() {
    keys_.emplace_back();
    require(keys_.size() <= kMaxDepth, "its JSON is nested more deeply than the limit of {}", kMaxDepth);
    return count();
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  bool refuseRepeatedKeys_;
  std::size_t values_ = 0;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Json parseDocument(std::string_view text, bool refuseRepeatedKeys) {
  Survey survey(refuseRepeatedKeys);
  Json::sax_parse(text, &survey, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  Json root = Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  require(root.is_object(), "its JSON is not an object in braces");
  return root;
}

std::string printed(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& optionalMember(const Json& object, std::string_view name) {
  static const Json kNull;
  const auto found = object.find(std::string(name));
  return found == object.end() ? kNull : *found;
}

Bytes seal(const Parcel& parcel) {
  Json sizes = Json::array();
  for (const Bytes& content : parcel.contents) sizes.push_back(content.size());
  Bytes bytes(kDigestLength);
  append(bytes, bytesOf(printed({{"header", parcel.header}, {"sizes", sizes}}) + '\n'));
  for (const Bytes& content : parcel.contents) append(bytes, content);
  const std::string digest = digestOf(ByteView(bytes).subspan(kDigestLength));
  std::ranges::copy(bytesOf(digest), bytes.begin());
  return bytes;
}

std::optional<Parcel> unseal(ByteView bytes) {
  const std::string_view text = charactersOf(bytes);
  const std::size_t end = text.find('\n', kDigestLength);
  if (end == text.npos || !text.starts_with(digestOf(bytes.subspan(kDigestLength)))) return {};
  try {
    Json line = parseJson(text.substr(kDigestLength, end - kDigestLength));
    Parcel parcel{std::move(line["header"])};
    bytes = bytes.subspan(end + 1);
    for (const std::size_t size : field<std::vector<std::size_t>>(line, "sizes")) {
      if (size > bytes.size()) return {};
      append(parcel.contents.emplace_back(), bytes.first(size));
      bytes = bytes.subspan(size);
    }
    return parcel;
  } catch (const ArgumentError&) {
    return {};
  }
}

}  // namespace minidxnn::pipeline
