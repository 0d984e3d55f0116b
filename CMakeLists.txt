cmake_minimum_required(VERSION 3.25)
project(podlift VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# The native engine maps the guest at its own addresses, which a position-dependent host would occupy.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(CheckPIESupported)
check_pie_supported()

option(PODLIFT_WERROR "Make warnings errors, as CI does" OFF)
set(warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${PODLIFT_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings};-ffp-contract=off>")
# clang 19 warns of a function that libstdc++ 12 uses inside std::stable_sort.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-deprecated-declarations>)

include(cmake/assemble.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

podlift_layer(x87)
podlift_layer(runtime ON x87)
podlift_layer(support USES fmt::fmt PkgConfig::MD)

podlift_layer(lifter/isa ON support)
target_link_libraries(podlift_lifter_isa PRIVATE Zydis::Zydis)
podlift_layer(lifter/image ON support)
podlift_assemble(c_library lifter/image/c_library/library.asm)
podlift_assemble(dispatcher lifter/image/dispatcher.asm)
podlift_layer(lifter/manifest ON lifter/image USES tomlplusplus::tomlplusplus)
podlift_layer(lifter/flow ON lifter/isa lifter/manifest)
podlift_layer(lifter/analysis ON lifter/flow)
podlift_layer(lifter/emit ON lifter/analysis)
podlift_layer(lifter/match ON lifter/emit)
podlift_layer(lifter/symbols ON lifter/match)

podlift_layer(harness/process ON runtime support USES PkgConfig::SECCOMP Boost::context)
podlift_layer(harness/cases ON runtime lifter/emit USES nlohmann_json::nlohmann_json)
podlift_layer(harness/snapshot ON runtime lifter/flow)
podlift_layer(harness/engines ON harness/process harness/cases harness/snapshot
              USES PkgConfig::UNICORN asmjit::asmjit ${CMAKE_DL_LIBS})
podlift_layer(harness/trace ON harness/engines)
podlift_layer(harness/compare ON harness/trace)
podlift_layer(harness/inputs ON harness/engines USES PkgConfig::LUA)
podlift_layer(harness/subject ON harness/compare harness/inputs)
podlift_layer(harness/faults ON harness/subject)
podlift_layer(harness/report ON harness/subject USES PNG::PNG)

foreach(tool bench cycles depends fixtures inspect run selftest skeleton)
  podlift_layer(harness/tools/${tool} ON harness/report)
endforeach()
podlift_layer(harness/tools/record ON harness/tools/fixtures)
podlift_layer(harness/tools/match ON harness/report lifter/match)
podlift_layer(harness/tools/bisect ON harness/faults)
podlift_layer(harness/tools/explain ON harness/faults)
podlift_layer(harness/tools/shrink ON harness/tools/bisect)
podlift_layer(harness/tools/fuzz ON harness/tools/explain harness/tools/inspect harness/tools/shrink)
podlift_layer(harness/tools/mutate ON harness/tools/fuzz)
target_link_libraries(podlift_harness INTERFACE podlift_lifter)

add_subdirectory(cli)
add_subdirectory(pod/standin)
add_subdirectory(examples)

# The program finds its data relative to itself.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/podlift)
foreach(entry runtime x87 pod routines.toml)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${entry} ${PROJECT_BINARY_DIR}/share/podlift/${entry} SYMBOLIC)
endforeach()

include(cmake/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
