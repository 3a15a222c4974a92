target_sources(minidxnn PRIVATE
  calls.cpp dxc.cpp facts.cpp lexer.cpp metadata.cpp parser.cpp types.cpp validate.cpp)
