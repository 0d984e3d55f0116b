# libFuzzer's targets, which scripts/fuzz-readers builds with clang. Any other build only describes them to clang-tidy.
foreach(name image manifest symbols case flow)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE podlift_lifter)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
endforeach()
# The case reader alone, to spare building the whole harness with sanitizers.
set(case_sources case.cpp case_reader.cpp layout.cpp portable_math.cpp)
list(TRANSFORM case_sources PREPEND ${PROJECT_SOURCE_DIR}/harness/cases/)
target_sources(fuzz_case PRIVATE ${case_sources})
target_link_libraries(fuzz_case PRIVATE podlift_x87)
