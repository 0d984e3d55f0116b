# The stand-in: our own renderer, in an executable shaped like POD's. See docs/pod.md.

# Routines must fit between documented addresses, so the compiler is always GCC, whatever builds podlift.
find_program(STANDIN_CC NAMES i686-linux-gnu-gcc gcc REQUIRED)
find_program(STANDIN_LD NAMES i686-linux-gnu-ld ld.bfd REQUIRED)
set(target_flags -m32 -march=pentium -std=c17 -ffreestanding -fno-pic -Wall -Wextra)
if(PODLIFT_WERROR)
  list(APPEND target_flags -Werror)
endif()
set(gcc_flags ${target_flags} -Os -fomit-frame-pointer -mpreferred-stack-boundary=2 -ffunction-sections -fdata-sections
    -fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables -fno-strict-aliasing -fwrapv
    -fno-math-errno -fno-ipa-icf -fno-optimize-sibling-calls
    -maccumulate-outgoing-args --param case-values-threshold=4)

include(layout.cmake)
set(declarations ${CMAKE_CURRENT_BINARY_DIR}/placement.inc)
standin_declarations(${declarations})
standin_linker_script(${CMAKE_CURRENT_BINARY_DIR}/documented.ld)
standin_linker_script(${CMAKE_CURRENT_BINARY_DIR}/relinked.ld RELINKED)

file(GLOB sources CONFIGURE_DEPENDS asm/*.asm c/*.c)
file(GLOB headers CONFIGURE_DEPENDS asm/*.inc c/*.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/standin)

# Builds standin/NAME.EXE from every source, with the macro NAME defined.
function(standin_executable name script)
  foreach(source ${sources})
    cmake_path(GET source FILENAME file)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.${file}.o)
    if(file MATCHES "\\.c$")
      set(compile ${STANDIN_CC} ${gcc_flags} -c)
    else()
      set(compile ${NASM} -f elf32 -Werror -I ${CMAKE_CURRENT_SOURCE_DIR}/asm -P ${declarations})
    endif()
    add_custom_command(OUTPUT ${object} COMMAND ${compile} -D${name} ${source} -o ${object}
                       DEPENDS ${source} ${headers} ${declarations} VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  set(executable ${PROJECT_BINARY_DIR}/standin/${name}.EXE)
  add_custom_command(
    OUTPUT ${executable}
    COMMAND ${STANDIN_LD} -m elf_i386 --oformat binary -T ${script} -Map ${executable}.map ${objects} -o ${executable}
    DEPENDS ${objects} ${CMAKE_CURRENT_BINARY_DIR}/${script} VERBATIM)
  set(executables ${executables} ${executable} PARENT_SCOPE)
endfunction()

standin_executable(WINPOD documented.ld)
# Another build of the same game: all addresses differ, and span_shade and fill_triangle_spans are slightly changed.
standin_executable(RELINKED relinked.ld)
# A file that the manifest describes wrongly: span_horizon takes its arguments in other registers.
standin_executable(SWAPPED documented.ld)
# A file for which three of the manifest's guesses are false. It draws the same once its entry point has run.
standin_executable(VARIANT documented.ld)
add_custom_target(standin ALL DEPENDS ${executables})

# These are for a program that hosts the stand-in.
standin_addresses(${CMAKE_CURRENT_BINARY_DIR}/addresses.ld)
set(standin_addresses ${CMAKE_CURRENT_BINARY_DIR}/addresses.ld PARENT_SCOPE)
set(standin_target_flags ${target_flags} PARENT_SCOPE)

# Never built. It tells clang-tidy and editors how the C sources are compiled.
list(FILTER sources INCLUDE REGEX "\\.c$")
add_library(standin_c_sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_options(standin_c_sources PRIVATE ${target_flags} -Wno-unknown-attributes)
