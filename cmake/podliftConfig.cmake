# find_package(podlift) gives the program as podlift::podlift, and this function:
#
#   podlift_add_port(BINARY game.exe MANIFEST routines.toml [NAME name] [EXTERNAL_IMAGE] [ROUTINES name...])
#
# It lifts into the build folder and defines the library NAME, or `port`. The build lifts again when the binary, the
# manifest or what fuzzing has learned changes.
cmake_policy(VERSION 3.20)

if(NOT TARGET podlift::podlift)
  add_executable(podlift::podlift IMPORTED)
  cmake_path(SET podlift_program NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../../bin/podlift")
  set_target_properties(podlift::podlift PROPERTIES IMPORTED_LOCATION "${podlift_program}")
endif()

function(podlift_add_port)
  cmake_parse_arguments(PARSE_ARGV 0 port EXTERNAL_IMAGE "BINARY;MANIFEST;NAME" ROUTINES)
  if(NOT port_BINARY OR NOT port_MANIFEST OR port_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Usage: podlift_add_port(BINARY file MANIFEST file [NAME name] [EXTERNAL_IMAGE] [ROUTINES name...])")
  endif()
  cmake_path(ABSOLUTE_PATH port_BINARY)
  cmake_path(ABSOLUTE_PATH port_MANIFEST)
  cmake_path(REPLACE_EXTENSION port_MANIFEST LAST_ONLY .learned.toml OUTPUT_VARIABLE learned)
  if(NOT DEFINED port_NAME)
    set(port_NAME port)
  endif()
  list(TRANSFORM port_ROUTINES PREPEND "--routine=" OUTPUT_VARIABLE options)
  list(APPEND options "--name=${port_NAME}")
  if(port_EXTERNAL_IMAGE)
    list(APPEND options --external-image)
  endif()
  get_target_property(program podlift::podlift IMPORTED_LOCATION)

  # Which files a port has is known only after lifting, so this happens when the project is configured.
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${port_NAME}")
  execute_process(COMMAND "${program}" lift "${port_BINARY}" -m "${port_MANIFEST}" ${options} -o "${folder}"
                  COMMAND_ERROR_IS_FATAL ANY)
  # Brackets and wildcards in the path must not act as a pattern.
  string(REGEX REPLACE "([][*?])" "[\\1]" learned "${learned}")
  file(GLOB learned CONFIGURE_DEPENDS "${learned}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${program}" "${port_BINARY}" "${port_MANIFEST}" ${learned})
  add_subdirectory("${folder}" "${folder}-build")
endfunction()
