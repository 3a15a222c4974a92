#include "assets/pipeline/listings.hpp"

#include "support/embedded_source.hpp"

namespace minidxnn {
std::span<const EmbeddedSource> buildReportSources();
}

namespace minidxnn::pipeline {

std::string indexText(const Json& index) {
  // A line for each entry, so that a diff of two builds reads well.
  std::string text =
      fmt::format("{{\"version\": 1, \"stamp\": \"{}\",\n\"shaders\": {}", kOutputStamp, printed(index.at("shaders")));
  for (const char* list : {"failed", "scenes", "materials"}) {
    text += fmt::format(",\n\"{}\": [", list);
    for (const Json& entry : index.at(list)) text += (text.ends_with('[') ? "\n" : ",\n") + printed(entry);
    text += ']';
  }
  return text + ",\n\"digests\": " + printed(index.at("digests"), 0) + "}\n";
}

std::string reportText(const Json& index, std::span<const BuildItem> failures) {
  Json failed = Json::array();
  for (const BuildItem& item : failures) failed.push_back({{"file", item.file}, {"reason", item.reason}});
  std::string script;
  for (const char c : fmt::format("[{},{}]", printed(index.at("materials")), printed(failed))) {
    c == '<' ? script += "\\u003c" : script += c;  // So that no name can end the element.
  }

  std::string page = buildReportSources().front().text;
  for (const auto& [mark, text] :
       {std::pair<std::string_view, std::string_view>{"@STAMP@", kOutputStamp}, {"@DATA@", script}}) {
    page.replace(page.find(mark), mark.size(), text);
  }
  return page;
}

}  // namespace minidxnn::pipeline
