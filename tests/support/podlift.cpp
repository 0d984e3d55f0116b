#include "tests/support/podlift.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "support/files.hpp"
#include "support/process.hpp"

namespace podlift::testing {
namespace {

// GoogleTest takes this exception to mean that the test's result has been reported.
void skip_test(const std::string& reason) {
    [&] { GTEST_SKIP() << reason; }();
    throw ::testing::AssertionException({::testing::TestPartResult::kSkip, __FILE__, __LINE__, reason.c_str()});
}

} // namespace

const nlohmann::json& Ran::routine(const std::string& name) const {
    if (report.contains("routines")) {
        for (const auto& each : report["routines"]) {
            if (each.at("name") == name) return each;
        }
    }
    throw std::runtime_error("no report on " + name + ":\n" + output);
}

std::string Ran::final_output() const {
    std::istringstream lines(output);
    std::string kept;
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with('[') && !line.empty()) kept += line + '\n';
    }
    return kept;
}

Ran Workspace::podlift(Words arguments, const Words& environment) const {
    const auto report = *this / "report.json";
    std::filesystem::remove(report);
    arguments.insert(arguments.begin(), podlift_program());
    arguments.insert(arguments.end(), {"--json", report});
    Ran ran = run(arguments, environment);
    if (ran.output.find("this host cannot run the native engine") != std::string::npos) skip_test(ran.output);
    if (exists(report)) ran.report = nlohmann::json::parse(read_file(report));
    return ran;
}

Ran Workspace::run(const Words& command, const Words& environment) const {
    Words whole{"env", "-C", path(), "PODLIFT_CACHE=" + (build_dir() / "test-cache").string()};
    whole.insert(whole.end(), environment.begin(), environment.end());
    whole.insert(whole.end(), command.begin(), command.end());
    const ProgramResult result = run_program(whole);
    return {result.status, result.output};
}

void Workspace::write(const std::string& file, std::string_view text) const { write_file(*this / file, text); }

std::string Workspace::read(const std::string& file) const { return read_file(*this / file); }

void Workspace::edit(const std::string& file, const std::string& from, const std::string& to,
                     const std::string& after) const {
    std::string text = read(file);
    const std::size_t place = text.find(from, text.find(after));
    if (place == std::string::npos) throw std::runtime_error(file + " has no '" + from + "' after '" + after + "'");
    write(file, text.replace(place, from.size(), to));
}

std::string podlift_program() { return build_dir() / "podlift"; }
std::string kernels_exe() { return build_dir() / "kernels.exe"; }
std::string sdl2_gfx_so() { return build_dir() / "i386/libsdl2-gfx-1.0-0/usr/lib/i386-linux-gnu/libSDL2_gfx-1.0.so.0"; }
std::string manifest_for(const std::string& name) { return source_dir() / "tests/manifests" / (name + ".toml"); }

bool wants_long_tests() { return std::getenv("PODLIFT_LONG") != nullptr; }

} // namespace podlift::testing
