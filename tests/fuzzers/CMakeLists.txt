# libFuzzer's targets, which scripts/fuzz-readers builds with clang. Any other build only describes them to clang-tidy.
foreach(name image manifest symbols case flow dump)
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
target_link_libraries(fuzz_dump PRIVATE podlift_harness_snapshot)

add_executable(dump_seeds EXCLUDE_FROM_ALL dump_seeds.cpp ../support/dumps.cpp)
target_link_libraries(dump_seeds PRIVATE podlift_lifter)
target_include_directories(dump_seeds PRIVATE ${PROJECT_SOURCE_DIR})
