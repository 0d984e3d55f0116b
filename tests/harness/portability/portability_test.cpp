#include <gmock/gmock.h>

#include <cstring>

#include "harness/compare/oracle.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/subject/case_source.hpp"
#include "lifter/emit/project.hpp"
#include "support/process.hpp"
#include "tests/harness/portability/recording.hpp"
#include "tests/support/podlift.hpp"

namespace podlift::testing {
namespace {

using namespace harness;

constexpr u64 cases_per_routine = 60;

template <class Value>
void append(std::string& recording, const Value& value) {
    recording.append(reinterpret_cast<const char*>(&value), sizeof value);
}

std::string pages_of(const Space& memory, const std::set<Address>& addresses) {
    std::string pages;
    for (const Address address : addresses) {
        Page page{address};
        if (memory.read(address, page.bytes)) append(pages, page);
    }
    return pages;
}

// What the host CPU does with the routine's first cases.
std::string record(const Subject& subject, const ListedRoutine& routine) {
    const Environment environment = subject.environment_for(routine);
    CaseSource source(subject, routine, {});
    Oracle oracle(OracleKind::native, environment, subject.program());
    const Space& memory = oracle.engine().memory();
    std::string recording;
    std::set<Address> pages;
    for (u64 index = 0; index < cases_per_routine; ++index) {
        const Case start = source.make(index);
        oracle.load(start, 0);
        for (const Mapping& mapping : index == 0 ? memory.mappings() : std::vector<Mapping>()) {
            for (u32 offset = 0; offset < mapping.size; offset += page_size) pages.insert(mapping.address + offset);
        }
        pages.insert(memory.touched_pages().begin(), memory.touched_pages().end());
        const std::string before = pages_of(memory, pages);

        const Result result = oracle.execute(routine.entry->budget);
        pages = {memory.touched_pages().begin(), memory.touched_pages().end()};
        const std::string after = pages_of(memory, pages);
        CallHeader call{{},
                        start.cpu,
                        result.cpu,
                        oracle.path().undefined.flags,
                        subject.popped_registers(routine) == PoppedRegisters::compared,
                        static_cast<u32>(before.size() / sizeof(Page)),
                        static_cast<u32>(after.size() / sizeof(Page))};
        routine.name().copy(call.routine, sizeof call.routine - 1);
        append(recording, call);
        recording += before + after;
    }
    return recording;
}

struct Toolchain {
    std::string name;
    Command compiler;
    std::string short_sample = {}; // Without PODLIFT_LONG it builds only this port, if any.
    Command emulator = {};
};

const std::vector<Toolchain> toolchains{
    {"gcc_O0_sanitized", {"g++", "-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"}},
    {"clang_O2_native", {"clang++-19", "-O2", "-march=native"}, "kernels"},
    {"aarch64", {"aarch64-linux-gnu-g++", "-O2", "-static"}, "libm", {"qemu-aarch64"}},
    {"gcc_O2_native", {"g++", "-O2", "-march=native"}},
    {"clang_O0", {"clang++-19", "-O0"}},
    {"clang_O2", {"clang++-19", "-O2"}},
};

class Portability : public ::testing::TestWithParam<Toolchain> {
protected:
    // Compiles the files as one, which is quicker.
    void compile(const std::string& port, const Words& files, const std::string& object) const {
        std::string whole;
        for (const std::string& file : files) whole += "#include \"" + file + "\"\n";
        here.write(object + ".cpp", whole);
        build({"-I" + port, "-c", object + ".cpp", "-o", object});
    }

    void build(const Words& arguments) const {
        Words command = GetParam().compiler;
        command.insert(command.end(), {"-std=c++20", "-ffp-contract=off", "-DPODLIFT_HARNESS"});
        command.insert(command.end(), arguments.begin(), arguments.end());
        const Ran ran = here.run(command);
        ASSERT_EQ(ran.status, 0) << ran.output.substr(0, 3000);
    }

    Workspace here;
};

TEST_P(Portability, PortsGiveTheHostCpusBytes) {
    if (const auto& obstacle = native_engine_obstacle()) GTEST_SKIP() << *obstacle;
    Words shared;
    const std::pair<std::string, std::string> samples[] = {
        {"kernels", kernels_exe()}, {"libm", libm_so}, {"sdl2_gfx", sdl2_gfx_so()}};
    for (const auto& [name, binary] : samples) {
        if (!wants_long_tests() && name != GetParam().short_sample) continue;
        lifter::Manifest manifest = lifter::read_manifest(manifest_for(name));
        lifter::Image image = lifter::load_image(binary, manifest.load);
        const Subject subject(std::move(manifest), std::move(image), {});
        std::string recording;
        for (const ListedRoutine& routine : subject.routines())
            recording += in_worker([&]() -> std::string { return record(subject, routine); });
        here.write(name + ".calls", recording);

        const lifter::Sources sources = subject.lift().sources;
        write_project(here / name, sources, lifter::EditedFiles::refuse);
        const bool is_first = shared.empty();
        Words runtime;
        Words own{source_dir() / "tests/harness/portability/replayer/replayer.cpp"};
        for (const auto& [file, text] : sources) {
            if (!file.ends_with(".cpp") || file == "runtime/process.cpp") continue;
            (file.starts_with("runtime/") || file.starts_with("x87/") ? runtime : own).push_back(file);
        }
        if (is_first) compile(name, runtime, shared.emplace_back("runtime.o"));
        compile(name, own, name + ".o");
        Words link = shared, command = GetParam().emulator;
        link.insert(link.end(), {name + ".o", "-o", "replayer"});
        build(link);
        command.insert(command.end(), {"./replayer", name + ".calls"});
        const std::string calls = std::to_string(cases_per_routine * subject.routines().size());
        EXPECT_EQ(here.run(command, {"ASAN_OPTIONS=detect_leaks=0"}).output, calls + " calls, 0 wrong\n") << name;

        // The last byte belongs to a page that the last call must leave.
        recording.back() ^= 1;
        here.write(name + ".calls", recording);
        EXPECT_EQ(here.run(command, {"ASAN_OPTIONS=detect_leaks=0"}).output, calls + " calls, 1 wrong\n") << name;
    }
}

std::vector<Toolchain> wanted_toolchains() {
    std::vector<Toolchain> wanted = toolchains;
    std::erase_if(wanted,
                  [](const Toolchain& toolchain) { return toolchain.short_sample.empty() && !wants_long_tests(); });
    return wanted;
}

INSTANTIATE_TEST_SUITE_P(Toolchains, Portability, ::testing::ValuesIn(wanted_toolchains()),
                         [](const auto& info) { return info.param.name; });

} // namespace
} // namespace podlift::testing
