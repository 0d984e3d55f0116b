# The example is a project of its own. These targets are not built by default: they tell clang-tidy and editors how
# its sources are compiled, and write the port whose header they include.
set(port ${CMAKE_CURRENT_BINARY_DIR}/port)
add_custom_target(example_port
  COMMAND podlift lift ${PROJECT_BINARY_DIR}/standin/WINPOD.EXE -m ${PROJECT_SOURCE_DIR}/routines.toml -o ${port} --force
  VERBATIM)
add_dependencies(example_port standin)

file(GLOB sources CONFIGURE_DEPENDS scene/*.cpp hand_port/*.c ${PROJECT_SOURCE_DIR}/tests/pod/frames/*.cpp
     ${PROJECT_SOURCE_DIR}/tests/harness/portability/replayer/*.cpp ${PROJECT_SOURCE_DIR}/tests/cli/shipped/host/*.cpp)
add_library(example_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(example_sources PRIVATE scene)
target_include_directories(example_sources SYSTEM PRIVATE ${port})
add_dependencies(example_sources example_port)
