# Loading and decoding. These need none of the encoder's files.
target_sources(minidxnn PRIVATE shader_texture.cpp texture.cpp texture_data.cpp texture_decoder.cpp texture_file.cpp)

target_sources(minidxnn PRIVATE
  audition.cpp compress.cpp filtering.cpp guesses.cpp layouts.cpp material.cpp quality.cpp report.cpp training.cpp)
minidxnn_embed_sources(minidxnn reportSources BASE ${CMAKE_CURRENT_SOURCE_DIR} FILES report.html)
