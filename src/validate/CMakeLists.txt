minidxnn_add_unit(validate
  calls.cpp dxc.cpp facts.cpp lexer.cpp metadata.cpp parser.cpp types.cpp validate.cpp)
