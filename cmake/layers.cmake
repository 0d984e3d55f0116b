# Makes "FOLDER/file.hpp" visible to TARGET and its users without exposing the other top-level folders,
# so that an include against the direction of the layers fails to compile.
function(podlift_expose_folder target folder)
  set(root ${PROJECT_BINARY_DIR}/include/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# Builds every source under FOLDER into the library podlift_FOLDER.
function(podlift_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp ${PROJECT_SOURCE_DIR}/${folder}/*.hpp)
  add_library(podlift_${folder} STATIC ${sources})
  set_target_properties(podlift_${folder} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(podlift_${folder} PUBLIC ${layer_USES})
  podlift_expose_folder(podlift_${folder} ${folder})
endfunction()
