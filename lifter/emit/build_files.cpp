#include "lifter/emit/build_files.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "lifter/emit/written_text.hpp"

namespace podlift::lifter {
namespace {

constexpr auto cmake_lists =
    R"cmake(# Add your own lines at the end: `podlift upgrade` keeps this file, and renews port.cmake.
cmake_minimum_required(VERSION 3.16)
project(@NAME@ CXX)

add_library(@NAME@ STATIC port.cpp image.cpp)
include(port.cmake)
)cmake";

constexpr auto cmake_rules = R"cmake(# How the library @NAME@ is built. podlift writes this file.
if(MSVC)
  message(FATAL_ERROR "A port needs GCC or Clang with GCC's options, such as MinGW-w64. MSVC and clang-cl cannot build it")
endif()
option(PODLIFT_UNCHECKED "Leave out the checks on guest memory" OFF)
option(PODLIFT_HOST_X87 "Use the x87 of an x86-64 host in the place of the portable model" OFF)

# Brackets and wildcards in the name of this folder must not act as a pattern, nor get into a list.
string(REGEX REPLACE "[][*?]" "[\\0]" here "${CMAKE_CURRENT_SOURCE_DIR}")
# CMake cannot watch for new files under a path that looks like its own syntax.
set(watch CONFIGURE_DEPENDS)
if(here MATCHES "\"|[$][A-Z]*{")
  set(watch "")
endif()
set(sources "")
foreach(folder routines runtime x87 interface)
  file(GLOB_RECURSE found ${watch} RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${here}/${folder}/*.cpp")
  list(APPEND sources ${found})
  # Two ports share one runtime, so a unity build must not put it into one object with the routines.
  if(folder MATCHES "runtime|x87")
    set_source_files_properties(${found} PROPERTIES UNITY_GROUP runtime)
  else()
    set_source_files_properties(${found} port.cpp image.cpp PROPERTIES UNITY_GROUP routines)
  endif()
endforeach()
set_property(TARGET @NAME@ APPEND PROPERTY SOURCES ${sources})
set_property(TARGET @NAME@ PROPERTY UNITY_BUILD_MODE GROUP)
# These include windows.h, whose macros must not reach the routines.
set_source_files_properties(runtime/host_memory.cpp runtime/image.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

target_include_directories(@NAME@ PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_features(@NAME@ PUBLIC cxx_std_20)
target_compile_definitions(@NAME@ PRIVATE PODLIFT_INSIDE_PORT)
if(PODLIFT_UNCHECKED)
  target_compile_definitions(@NAME@ PUBLIC PODLIFT_UNCHECKED)
endif()
if(PODLIFT_HOST_X87)
  target_compile_definitions(@NAME@ PRIVATE PODLIFT_HOST_X87)
endif()

# A fused multiply-add rounds once where the x87 rounds twice.
target_compile_options(@NAME@ PUBLIC -ffp-contract=off PRIVATE -Wall -Wextra)
# Packing guest registers into vectors costs more than it saves.
target_compile_options(@NAME@ PRIVATE -fno-tree-slp-vectorize)

set_target_properties(@NAME@ PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_compile_options(@NAME@ PRIVATE -fno-semantic-interposition)
endif()

# Lifted code is very slow without optimisation, so it is optimised unless a build type or a flag says otherwise.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
  if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(CMAKE_BUILD_TYPE Release)
    set(CMAKE_CXX_FLAGS_RELEASE -O2)
  endif()
  target_compile_options(@NAME@ BEFORE PRIVATE -O2)
endif()

# The pattern makes a build notice the first hand port.
file(GLOB found ${watch} RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "${here}/hand_ports.cmake")
include("${CMAKE_CURRENT_SOURCE_DIR}/hand_ports.cmake" OPTIONAL)

# Each port of a project may have a main.cpp or a main.c, but only one target can be called main.
set(main_target main)
if(NOT CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT "@NAME@" MATCHES "^port$")
  set(main_target @NAME@_main)
endif()
set(main_source "")
if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/main.cpp")
  set(main_source main.cpp)
elseif(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/main.c")
  enable_language(C)
  set(main_source main.c)
endif()
if(main_source AND NOT TARGET ${main_target})
  add_executable(${main_target} ${main_source})
  target_link_libraries(${main_target} PRIVATE @NAME@)
  if(MINGW)
    # The program then runs without MinGW's DLLs beside it.
    target_link_options(${main_target} PRIVATE -static)
  endif()
endif()
)cmake";

} // namespace

Sources build_files(const std::string& port) {
    const auto filled_in = [&](std::string text) {
        boost::replace_all(text, "@NAME@", port);
        return text;
    };
    return {{cmake_lists_name, filled_in(cmake_lists)}, {cmake_rules_name, filled_in(cmake_rules)}};
}

std::string with_cmake_rules(const std::string& text) {
    if (!find_in_lines(text, cmake_rules_name, R"(^[^#]*\bport\.cmake)").empty()) return text;
    return text + "\ninclude(port.cmake)\n";
}

} // namespace podlift::lifter
