#include <gmock/gmock.h>

#include "harness/snapshot/snapshot.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/assemble.hpp"
#include "tests/support/bad_input.hpp"
#include "tests/support/dumps.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {
namespace {

using harness::Dump;
using harness::Snapshot;
using ::testing::HasSubstr;

DumpedProcess small_process() {
    DumpedProcess process{.registers = {1, 2, 3, 4, 5, 6, 7, 8},
                          .eip = 0x401234,
                          .eflags = 0x603,
                          .control_word = 0xc7f,
                          .thread_block = 0x7ffde000};
    process.memory = {{0x10ffe, "ab"}, {0x11000, "cd"}, {0xfff00000, "top"}};
    return process;
}

TEST(Dumps, EveryKindGivesItsThreadModuleAndMemory) {
    const ScratchDir folder;
    for (const DumpKind kind : dump_kinds) {
        SCOPED_TRACE(static_cast<int>(kind));
        write_dump(folder / "dump", kind, small_process());
        const std::string file = read_file(folder / "dump");
        const Dump dump(file);

        ASSERT_EQ(dump.threads.size(), 1U);
        Cpu expected{1, 2, 3, 4, 5, 6, 7, 8, 0x401234, {.cf = true, .df = true}};
        expected.fpu = {0xc7f, 0x3800, 0x80};
        expected.fpu.registers[7] = {0xc000000000000000, 0x3fff};
        EXPECT_EQ(dump.threads[0].cpu, expected);
        EXPECT_EQ(dump.threads[0].id, 77U);
        EXPECT_EQ(dump.threads[0].thread_block, kind == DumpKind::core ? 0 : 0x7ffde000U);
        ASSERT_EQ(dump.modules.size(), 1U);
        EXPECT_EQ(dump.modules[0].name, "guest.exe");
        EXPECT_EQ(dump.modules[0].address, 0x400000U);
        EXPECT_EQ(dump.value_at<u32>(0x10ffe), 0x64636261U);
        EXPECT_EQ(dump.value_at<u32>(0x10fff), std::nullopt);
        EXPECT_EQ(dump.value_at<char>(0xfff00002), 'p');
    }
}

TEST(Dumps, DamageGivesAnErrorOrADump) {
    const ScratchDir folder;
    for (const DumpKind kind : dump_kinds) {
        write_dump(folder / "dump", kind, small_process());
        const std::string file = read_file(folder / "dump");
        EXPECT_THAT(error_of([&] { const Dump dump(std::string_view(file).substr(0, file.size() - 1)); }),
                    HasSubstr("cut short"));
        int refused = 0;
        for (u64 seed = 0; seed < rounds(300); ++seed) {
            const std::string damaged = corrupt(file, seed);
            refused += error_of([&] { const Dump dump(damaged); }) != "no error";
        }
        EXPECT_GT(refused, 0);
    }
}

// MinGW's headers declare the structures as Microsoft describes them.
TEST(Dumps, TheMinidumpsStructuresAreThoseOfWindows) {
    const ScratchDir folder;
    write_file(folder / "layout.cpp", R"(#include <windows.h>
#include <dbghelp.h>
#include <winternl.h>
#include <cstddef>
#include "harness/snapshot/minidump_format.hpp"
namespace own = podlift::harness::minidump;
#define SIZE(a, b) static_assert(sizeof(own::a) == sizeof(b));
#define AT(a, x, b, y) static_assert(offsetof(own::a, x) == offsetof(b, y));
SIZE(Header, MINIDUMP_HEADER) SIZE(DirectoryEntry, MINIDUMP_DIRECTORY) SIZE(Memory, MINIDUMP_MEMORY_DESCRIPTOR)
SIZE(FullMemory, MINIDUMP_MEMORY_DESCRIPTOR64) SIZE(Thread, MINIDUMP_THREAD) SIZE(Module, MINIDUMP_MODULE)
SIZE(Exception, MINIDUMP_EXCEPTION_STREAM) SIZE(Context32, WOW64_CONTEXT)
AT(Location, offset, MINIDUMP_LOCATION_DESCRIPTOR, Rva) AT(Header, stream_count, MINIDUMP_HEADER, NumberOfStreams)
AT(Header, directory_offset, MINIDUMP_HEADER, StreamDirectoryRva) AT(FullMemoryList, offset, MINIDUMP_MEMORY64_LIST, BaseRva)
AT(Thread, environment_block, MINIDUMP_THREAD, Teb) AT(Thread, context, MINIDUMP_THREAD, ThreadContext)
AT(Module, size, MINIDUMP_MODULE, SizeOfImage) AT(Module, name_offset, MINIDUMP_MODULE, ModuleNameRva)
AT(Exception, context, MINIDUMP_EXCEPTION_STREAM, ThreadContext)
AT(Context32, fsave, WOW64_CONTEXT, FloatSave) AT(Context32, edi, WOW64_CONTEXT, Edi) AT(Context32, eax, WOW64_CONTEXT, Eax)
AT(Context32, eip, WOW64_CONTEXT, Eip) AT(Context32, esp, WOW64_CONTEXT, Esp) AT(Context32, fxsave, WOW64_CONTEXT, ExtendedRegisters)
AT(Context64, parts, CONTEXT, ContextFlags) AT(Context64, cs, CONTEXT, SegCs) AT(Context64, eflags, CONTEXT, EFlags)
AT(Context64, registers, CONTEXT, Rax) AT(Context64, rip, CONTEXT, Rip) AT(Context64, fxsave, CONTEXT, FltSave)
static_assert(own::wow64_slot_offset == offsetof(TEB, TlsSlots) + 8);
static_assert(int(own::Stream::threads) == ThreadListStream && int(own::Stream::modules) == ModuleListStream &&
              int(own::Stream::memory) == MemoryListStream && int(own::Stream::exception) == ExceptionStream &&
              int(own::Stream::system) == SystemInfoStream && int(own::Stream::full_memory) == Memory64ListStream);
static_assert(int(own::Architecture::amd64) == PROCESSOR_ARCHITECTURE_AMD64);
static_assert((own::Context32::has_fsave | WOW64_CONTEXT_i386) == WOW64_CONTEXT_FLOATING_POINT);
static_assert((own::Context32::has_fxsave | WOW64_CONTEXT_i386) == WOW64_CONTEXT_EXTENDED_REGISTERS);
static_assert((own::Context64::has_fxsave | CONTEXT_AMD64) == CONTEXT_FLOATING_POINT);
)");
    const ProgramResult compiled = run_program(
        {"x86_64-w64-mingw32-g++-posix", "-std=c++20", "-fsyntax-only", "-I", source_dir(), folder / "layout.cpp"});
    EXPECT_EQ(compiled.status, 0) << compiled.output;
}

class Snapshots : public ::testing::TestWithParam<DumpKind> {
protected:
    Snapshots() {
        assemble_pe(folder / "guest.exe", "times 40 lea eax, [eax + ebx + 5]\nret");
        image = lifter::load_image(folder / "guest.exe");
        process.load(folder / "guest.exe");
    }

    std::string refusal() {
        write_dump(folder / "dump", GetParam(), process);
        return error_of([&] { const Snapshot snapshot(folder / "dump", image); });
    }

    ScratchDir folder;
    lifter::Image image;
    DumpedProcess process;
};

TEST_P(Snapshots, AreTakenWhateverTheFileIsCalledAndWithAFewPatches) {
    process.name = "RENAMED.EXE";
    process.store(0x401003, "\x07");
    EXPECT_EQ(refusal(), "no error");
}

TEST_P(Snapshots, OfAnotherProgramOrBuildAreRefused) {
    process.store(0x401000, std::string(100, '\x31'));
    EXPECT_THAT(refusal(), HasSubstr("another build of"));
    process.name = "notepad.exe";
    EXPECT_THAT(refusal(), HasSubstr("another program than " + image.path.string() + ", namely notepad.exe"));
}

TEST_P(Snapshots, AtAnotherBaseSayWhich) {
    process.base = 0x1400000;
    process.memory = {{0x1400000, "MZ"}};
    EXPECT_THAT(refusal(), HasSubstr("base = 0x1400000"));
}

TEST_P(Snapshots, WithoutTheMemoryAreRefused) {
    process.memory = {{0x19f000, std::string(0x1000, 's')}};
    EXPECT_THAT(refusal(), HasSubstr("lacks the program's memory"));
}

INSTANTIATE_TEST_SUITE_P(Kinds, Snapshots, ::testing::Values(DumpKind::core, DumpKind::minidump_of_wow64));

TEST(SnapshotFiles, ThatAreNoDumpsAreNamedAsWhatTheyAre) {
    const ScratchDir folder;
    const lifter::Image image = lifter::load_image(build_dir() / "kernels.exe");
    const auto refusal = [&](const std::filesystem::path& path) {
        return error_of([&] { const Snapshot snapshot(path, image); });
    };
    write_file(folder / "empty", "");
    EXPECT_THAT(refusal(folder / "empty"), HasSubstr("empty: the file is empty"));
    EXPECT_THAT(refusal(folder / "absent"), HasSubstr("absent: cannot read"));
    EXPECT_THAT(refusal(build_dir() / "kernels.exe"), HasSubstr("neither an ELF core nor a Windows minidump"));
    EXPECT_THAT(refusal(libm_so), HasSubstr("not a dump of a running process"));
}

} // namespace
} // namespace podlift::testing
