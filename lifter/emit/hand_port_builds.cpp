#include "lifter/emit/hand_port_builds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

#include "support/files.hpp"

namespace podlift::lifter {
namespace {

constexpr auto cmake_for_c = R"cmake(
# A cross build that names only its C++ compiler would get the host's C compiler.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_C_COMPILER AND "$ENV{CC}" STREQUAL "")
  string(REGEX REPLACE "clang[+][+]([^/]*)$" "clang\\1" sibling "${CMAKE_CXX_COMPILER}")
  string(REGEX REPLACE "g[+][+]([^/]*)$" "gcc\\1" sibling "${sibling}")
  string(REGEX REPLACE "c[+][+]([^/]*)$" "cc\\1" sibling "${sibling}")
  if(EXISTS "${sibling}" AND NOT sibling STREQUAL CMAKE_CXX_COMPILER)
    set(CMAKE_C_COMPILER "${sibling}" CACHE FILEPATH "C compiler" FORCE)
  endif()
endif()
enable_language(C)
)cmake";

constexpr auto cmake_for_rust = R"cmake(
find_program(PODLIFT_RUSTC NAMES $ENV{RUSTC} rustc HINTS "$ENV{HOME}/.cargo/bin")
if(NOT PODLIFT_RUSTC)
  message(FATAL_ERROR "This port has a hand port in Rust, and needs rustc. Set PODLIFT_RUSTC to it.")
endif()
if(MINGW)
  set(PODLIFT_RUST_TARGET x86_64-pc-windows-gnu CACHE STRING "The target of hand ports in Rust")
  set(needed_by_rust ws2_32 userenv bcrypt ntdll dbghelp)
else()
  set(PODLIFT_RUST_TARGET "" CACHE STRING "The target of hand ports in Rust")
  set(needed_by_rust pthread ${CMAKE_DL_LIBS})
endif()
foreach(unit IN LISTS rust_hand_ports)
  # Only rustc knows which files it reads, so it runs in every build. The archive changes only if the code does.
  set(archive "${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_NAME}_${unit}.a")
  add_custom_target(${PROJECT_NAME}_${unit}
    COMMAND "${CMAKE_COMMAND}" "-Drustc=${PODLIFT_RUSTC}" "-Dtarget=${PODLIFT_RUST_TARGET}"
            "-Dobjcopy=${CMAKE_OBJCOPY}" "-Darchive=${archive}" -P "${CMAKE_CURRENT_LIST_DIR}/hand_ports/${unit}.cmake"
    BYPRODUCTS "${archive}" VERBATIM)
  add_dependencies(${PROJECT_NAME} ${PROJECT_NAME}_${unit})
  target_link_libraries(${PROJECT_NAME} PRIVATE "${archive}" ${needed_by_rust})
endforeach()
)cmake";

constexpr auto rust_script = R"cmake(
set(ENV{PODLIFT_HAND_PORT} "${CMAKE_CURRENT_LIST_DIR}/../runtime/hand_port.rs")
separate_arguments(flags UNIX_COMMAND "$ENV{RUSTFLAGS}")
if(target)
  list(APPEND flags "--target=${target}")
endif()
execute_process(COMMAND "${rustc}" --edition=2021 --crate-type=staticlib --crate-name=${crate} -O -Cpanic=abort ${flags}
                        "${CMAKE_CURRENT_LIST_DIR}/../${source}" -o "${archive}.new" RESULT_VARIABLE failure)
if(failure)
  message(FATAL_ERROR "The hand port ${source} does not compile.")
endif()

# The symbols get the port's name, so that another port in the program can have the same ones. Mach-O adds a `_`.
if(prefix)
  foreach(symbol IN LISTS symbols)
    list(APPEND renames --redefine-sym ${symbol}=${prefix}${symbol} --redefine-sym _${symbol}=_${prefix}${symbol})
  endforeach()
  execute_process(COMMAND "${objcopy}" ${renames} "${archive}.new" RESULT_VARIABLE failure)
  if(failure)
    message(FATAL_ERROR "A named port needs objcopy for the hand port ${source}. Set CMAKE_OBJCOPY.")
  endif()
endif()
execute_process(COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${archive}.new" "${archive}")
)cmake";

constexpr auto cargo_function = R"rust(
/// Compiles the hand ports. `compiler` is the C++ driver, without a `-std`.
fn hand_port_objects(out: &std::path::Path, compiler: &dyn Fn() -> std::process::Command) -> Vec<std::path::PathBuf> {
    use std::{env, process::Command};
    let run = |command: &mut Command, source: &str| match command.status() {
        Ok(status) if status.success() => {}
        result => panic!("the hand port {source} does not build: {command:?} gave {result:?}"),
    };
    let folder = env::current_dir().expect("the port's folder");
    let mut objects = Vec::new();
    for (name, source, symbols) in HAND_PORTS {
        let (object, rule) = (out.join(format!("{name}.o")), out.join(format!("{name}.d")));
        if source.ends_with(".rs") {
            let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
            rustc.env("PODLIFT_HAND_PORT", folder.join("runtime/hand_port.rs"));
            rustc.args(["--edition=2021", "--crate-type=lib", "-O", "-Cpanic=abort", "-Ccodegen-units=1"]);
            rustc.args(["--emit=obj,dep-info", "--target", &env::var("TARGET").expect("Cargo sets TARGET")]);
            rustc.arg(format!("-Cmetadata={HAND_PORT_PREFIX}{name}"));
            run(rustc.args(["--crate-name", name, "--out-dir"]).arg(out).arg(folder.join(source)), source);
            // The symbols get the port's name, so that another port in the program can have the same ones.
            if !HAND_PORT_PREFIX.is_empty() {
                let mut objcopy = Command::new(env::var_os("OBJCOPY").unwrap_or("objcopy".into()));
                for symbol in *symbols {
                    objcopy.arg(format!("--redefine-sym={symbol}={HAND_PORT_PREFIX}{symbol}"));
                    objcopy.arg(format!("--redefine-sym=_{symbol}=_{HAND_PORT_PREFIX}{symbol}"));
                }
                run(objcopy.arg(&object), source);
            }
        } else {
            let mut command = compiler();
            command.args(if source.ends_with(".c") { ["-xc", "-std=gnu17"] } else { ["-xc++", "-std=c++20"] });
            command.args(["-O2", "-ffp-contract=off", "-I.", "-MMD", "-MF"]).arg(&rule);
            run(command.args(["-c", source, "-o"]).arg(&object), source);
        }
        // The first rule for make lists every file that the compiler read.
        let text = std::fs::read_to_string(&rule).expect("the compiler's list of files").replace("\\\n", " ");
        let files = text.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, files)| files);
        for file in files.replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$").split_whitespace() {
            println!("cargo:rerun-if-changed={}", file.replace('\0', " "));
        }
        objects.push(object);
    }
    objects
}
)rust";

// Including the user's file keeps its path out of the build tools, and the compiler tracks it like any header.
std::string wrapper_text(const HandPortUnit& unit, const std::string& prefix) {
    std::string text = "/* Your hand port is compiled through this file. */\n";
    for (const std::string& symbol : unit.symbols) {
        if (!prefix.empty()) text += fmt::format("#define {0} {1}{0}\n", symbol, prefix);
    }
    return text + fmt::format("#include \"../{}\"\n", unit.path);
}

std::string rust_script_text(const HandPortUnit& unit, const std::string& prefix) {
    return fmt::format(R"(# Compiles your hand port. hand_ports.cmake runs this file.
set(source "{}")
set(crate {}{})
set(symbols {})
set(prefix "{}")
{})",
                       boost::replace_all_copy(unit.path, "$", "\\$"), prefix, unit.name, fmt::join(unit.symbols, " "),
                       prefix, rust_script);
}

std::string cmake_text(const std::vector<HandPortUnit>& units) {
    std::string text = "# Builds the hand ports that the manifest names, from your own files.\n";
    if (std::ranges::count(units, HandLanguage::c, &HandPortUnit::language) != 0) text += cmake_for_c;
    std::vector<std::string> in_rust;
    for (const HandPortUnit& unit : units) {
        if (unit.language == HandLanguage::rust) {
            in_rust.push_back(unit.name);
            continue;
        }
        text += fmt::format(R"(target_sources(${{PROJECT_NAME}} PRIVATE {0})
set_source_files_properties({0} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS "-ffp-contract=off{1}")
)",
                            unit.compiled_file(), unit.language == HandLanguage::c ? ";-std=gnu17" : "");
    }
    if (in_rust.empty()) return text;
    return fmt::format("{}\nset(rust_hand_ports {}){}", text, fmt::join(in_rust, " "), cmake_for_rust);
}

std::string cargo_text(const std::vector<HandPortUnit>& units, const std::string& prefix) {
    std::string rows;
    for (const HandPortUnit& unit : units) {
        rows += fmt::format("    (\"{}\", \"{}\", &[\"{}\"]),\n", unit.name, unit.compiled_file(),
                            fmt::join(unit.symbols, "\", \""));
    }
    return fmt::format(R"(// A part of build.rs: the hand ports that the manifest names, from your own files.
const HAND_PORT_PREFIX: &str = "{}";
const HAND_PORTS: &[(&str, &str, &[&str])] = &[
{}];
{})",
                       prefix, rows, cargo_function);
}

} // namespace

std::string HandPortUnit::compiled_file() const {
    if (language == HandLanguage::rust) return path;
    return fmt::format("hand_ports/{}.{}", name, language == HandLanguage::c ? "c" : "cpp");
}

void add_hand_port_builds(std::map<std::string, std::string>& sources, const std::vector<HandPortUnit>& units,
                          const std::string& prefix) {
    for (const HandPortUnit& unit : units) {
        if (unit.language == HandLanguage::rust) {
            sources["hand_ports/" + unit.name + ".cmake"] = rust_script_text(unit, prefix);
            sources["runtime/hand_port.rs"] = read_file(data_dir() / "runtime/hand_port.rs");
        } else {
            sources[unit.compiled_file()] = wrapper_text(unit, prefix);
        }
    }
    sources["hand_ports.cmake"] = cmake_text(units);
    sources["hand_ports/build.rs"] = cargo_text(units, prefix);
}

} // namespace podlift::lifter
