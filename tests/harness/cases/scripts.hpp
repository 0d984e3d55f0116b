#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "harness/inputs/written/generator.hpp"
#include "support/files.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Makes cases for kernels.exe from Lua. The first line of `inputs` is line 4 of the manifest.
class ScriptTest : public ::testing::Test {
protected:
    harness::Generator& generator(std::string_view inputs, std::string_view setup = "", std::string_view more = "") {
        return generator_for(
            fmt::format("[routine.main]\naddress = 0x401100\ninputs = '''\n{}'''\nsetup = '''{}'''\n{}\n"
                        "[routine.helper]\naddress = 0x401200\ncontrol_words = [0x7f]\n"
                        "[globals]\npitch = 0x6213ac\n",
                        inputs, setup, more));
    }

    harness::Generator& generator_for(std::string_view text) {
        generator_.reset();
        write_file(path, text);
        manifest = lifter::read_manifest(path);
        return generator_.emplace(image, manifest, manifest.routines.at(0), options, runner);
    }

    harness::Case make(std::string_view inputs, std::string_view setup = "") {
        return generator(inputs, setup).make(0);
    }

    std::string failure(std::string_view inputs, std::string_view setup = "") {
        return error_of([&] { make(inputs, setup); });
    }

    // Runs Lua whose own assertions are the test.
    void passes(std::string_view inputs, std::string_view setup = "") { EXPECT_EQ(failure(inputs, setup), "no error"); }

    // Memory outside the image as the case describes it, worked out the slow way.
    static Bytes bytes_at(const harness::Case& made, Address address, u32 size) {
        Bytes bytes(size);
        for (const harness::Layer* layer : {made.setup.get(), &made.memory}) {
            for (const harness::Region& region : layer->regions) {
                if (address - region.address < region.size) harness::fill_junk(region.junk, address, bytes);
            }
            for (const harness::Patch& patch : layer->patches) {
                for (u32 i = 0; i < size; ++i) {
                    const u32 offset = address + i - patch.address;
                    if (offset < patch.bytes.size()) bytes[i] = patch.bytes[offset];
                }
            }
        }
        return bytes;
    }

    static u32 dword_at(const harness::Case& made, Address address) {
        const Bytes bytes = bytes_at(made, address, 4);
        return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | u32{bytes[3]} << 24;
    }

    static bool same(const harness::Case& a, const harness::Case& b) {
        return std::tie(a.routine, a.seed, a.index, a.cpu, *a.setup, a.memory, a.next_calls, a.watches) ==
               std::tie(b.routine, b.seed, b.index, b.cpu, *b.setup, b.memory, b.next_calls, b.watches);
    }

    ScratchDir folder;
    std::filesystem::path path = folder / "a name that is longer than the sixty letters which Lua keeps.toml";
    lifter::Image image = lifter::load_image(build_dir() / "kernels.exe");
    lifter::Manifest manifest;
    harness::GeneratorOptions options;
    harness::CallRunner runner;

private:
    std::optional<harness::Generator> generator_;
};

} // namespace podlift::testing
