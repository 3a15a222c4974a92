target_sources(minidxnn PRIVATE page.cpp)
# The scripts become one module, in this order.
minidxnn_embed_sources(minidxnn pageSources
  BASE ${CMAKE_CURRENT_SOURCE_DIR} FILES page.html
  BASE ${PROJECT_SOURCE_DIR}/web FILES minidxnn.js
  BASE ${CMAKE_CURRENT_SOURCE_DIR} FILES pictures.js panes.js shading.js scene.js controls.js)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/webDecoder.cpp)
set(embedder ${CMAKE_CURRENT_SOURCE_DIR}/EmbedDecoder.cmake)
add_custom_command(OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DWASM=${MINIDXNN_WASM} -DOUTPUT=${embedded} -P ${embedder}
  DEPENDS ${embedder} ${MINIDXNN_WASM} $<TARGET_NAME_IF_EXISTS:minidxnn-wasm> VERBATIM)
add_library(minidxnn-web-decoder OBJECT ${embedded})
target_compile_features(minidxnn-web-decoder PRIVATE cxx_std_20)
set_target_properties(minidxnn-web-decoder PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_sources(minidxnn PRIVATE $<TARGET_OBJECTS:minidxnn-web-decoder>)
