add_library(PTXGuardCompiler STATIC
  Collector.cpp
  Compile.cpp
  CompileOptions.cpp
  FloatModes.cpp
  Input.cpp
  Isolation.cpp
  LaterLiterals.cpp
  Link.cpp
  Machine.cpp
  Message.cpp
  NVVMDialect.cpp
  NarrowStores.cpp
  Toolkit.cpp
  TritonDialect.cpp
)
target_link_libraries(PTXGuardCompiler PUBLIC PTXGuardPasses)
