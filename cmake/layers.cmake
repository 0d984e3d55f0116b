# Makes "FOLDER/file.hpp" visible to TARGET and its users without exposing any other folder, so that an include against
# the direction of the layers fails to compile.
function(podlift_expose_folder target folder)
  string(REPLACE "/" "_" name ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# Builds every source under FOLDER into a library: harness/cases becomes podlift_harness_cases.
# It may include the folders in ON, what those may include, and the libraries in USES.
function(podlift_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "ON;USES")
  string(REPLACE "/" "_" target podlift_${folder})
  list(TRANSFORM layer_ON REPLACE "/" "_")
  list(TRANSFORM layer_ON PREPEND podlift_)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp ${PROJECT_SOURCE_DIR}/${folder}/*.hpp)
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX OPTIMIZE_DEPENDENCIES ON)
  target_link_libraries(${target} PUBLIC ${layer_ON} ${layer_USES})
  podlift_expose_folder(${target} ${folder})

  # podlift_lifter and podlift_harness stand for all their layers.
  string(REGEX MATCH "^[^/]*" top ${folder})
  if(NOT TARGET podlift_${top})
    add_library(podlift_${top} INTERFACE)
  endif()
  if(NOT top STREQUAL folder)
    target_link_libraries(podlift_${top} INTERFACE ${target})
  endif()
endfunction()
