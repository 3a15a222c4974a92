#include <cstdio>

#include "exported_models.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  for (const minidxnn::test::ExportedModel& each : minidxnn::test::exportedModels()) {
    minidxnn::exportShader(each.model(), argv[1], each.name, each.options, {.force = true});
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
