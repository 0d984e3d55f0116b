#include <elf.h>

#include "tests/lifter/image/images.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

constexpr u32 contents_offset = sizeof(Elf32_Ehdr) + sizeof(Elf32_Phdr);

// An executable with 16 MiB of zeros at 0x400000, `contents` at `contents_offset` in the file, and these sections.
std::string elf_with(const std::vector<Elf32_Shdr>& sections, const std::string& contents = "") {
    const Elf32_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32},
                            .e_type = ET_EXEC,
                            .e_machine = EM_386,
                            .e_phoff = sizeof(Elf32_Ehdr),
                            .e_shoff = static_cast<u32>(contents_offset + contents.size()),
                            .e_phnum = 1,
                            .e_shnum = static_cast<u16>(sections.size()),
                            .e_shstrndx = SHN_HIRESERVE};
    const Elf32_Phdr segment{.p_type = PT_LOAD, .p_vaddr = 0x400000, .p_memsz = 16 << 20};
    return bytes_of(std::vector{header}) + bytes_of(std::vector{segment}) + contents + bytes_of(sections);
}

class BadFiles : public ::testing::Test {
protected:
    std::string refusal(std::string_view contents, const LoadOptions& options = {}) {
        write_file(path, contents);
        const std::string message = error_of([&] { load_image(path, options); });
        EXPECT_THAT(message, ::testing::StartsWith(path.string() + ": "));
        return message;
    }

    static std::string kernels_with(std::size_t offset, u32 value) {
        return read_file(build_dir() / "kernels.exe").replace(offset, 4, reinterpret_cast<const char*>(&value), 4);
    }

    // Whatever loads must keep the promises of Image.
    void corrupt_and_load(const std::string& original, u64 count) {
        u64 loaded = 0;
        for (u64 seed = 0; seed < count; ++seed) {
            write_file(path, corrupt(original, seed));
            Image image;
            const std::string message = error_of([&] { image = load_image(path); });
            ASSERT_THAT(message, ::testing::AnyOf("no error", ::testing::StartsWith(path.string()))) << seed;
            loaded += image.segments.empty() ? 0 : 1;
            u64 end = 0;
            for (const Segment& segment : image.segments) {
                ASSERT_TRUE(segment.address >= end && (segment.address | segment.bytes.size()) % 0x1000 == 0) << seed;
                end = segment.address + segment.bytes.size();
            }
            for (const Address place : image.relocations) ASSERT_TRUE(image.dword_at(place)) << seed;
        }
        EXPECT_GT(loaded, count / 10);
        EXPECT_LT(loaded, count);
    }

    ScratchDir folder;
    std::filesystem::path path = folder / "bad fïle.exe";
};

TEST_F(BadFiles, EachGetsItsOwnMessage) {
    EXPECT_THAT(error_of([&] { load_image(path); }), AllOf(HasSubstr(path.string()), HasSubstr("No such file")));
    EXPECT_THAT(error_of([&] { load_image(folder.path()); }), HasSubstr("directory"));
    EXPECT_THAT(refusal(""), HasSubstr("empty"));
    EXPECT_THAT(refusal("just text"), HasSubstr("not a PE, ELF, LE or LX file"));
    EXPECT_THAT(refusal("MZ"), HasSubstr("truncated"));
    EXPECT_THAT(refusal(read_file(zlib_dll).substr(0, 5000)), AllOf(HasSubstr("truncated"), HasSubstr(".text")));
    EXPECT_THAT(refusal(read_file(libm_so).substr(0, 5000)), HasSubstr("truncated"));
    EXPECT_THAT(refusal(read_file(t32_exe.parent_path() / "t64.exe")), HasSubstr("64-bit PE"));
    EXPECT_THAT(refusal(read_file(libm_so).replace(4, 1, "\2")), HasSubstr("64-bit ELF"));
    EXPECT_THAT(refusal(kernels_with(0x80, 0x454e)), HasSubstr("a 16-bit Windows or OS/2 program"));
    EXPECT_THAT(refusal("MZ" + std::string(32, '\0') + "\xb8\x01\x4c\xcd\x21"), HasSubstr("a 16-bit DOS program"));
    EXPECT_THAT(refusal(kernels_with(0x84, 0x301c0)), HasSubstr("machine 0x1c0"));
    EXPECT_THAT(refusal(kernels_with(0xb4, 0xfcf00000)), HasSubstr("must end below 0xfd000000")); // ImageBase
    EXPECT_THAT(refusal(kernels_with(0x1d8, 0x70000000)), HasSubstr("limit of 256 MiB"));         // the size of .bss
    EXPECT_THAT(refusal("code", {.raw = true}), HasSubstr("needs `base`"));
}

// A small file can describe the same bytes again and again.
TEST_F(BadFiles, RepetitionMeetsALimit) {
    const Elf32_Shdr code{.sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = 0x400000, .sh_size = 16 << 20};
    EXPECT_THAT(refusal(elf_with(std::vector<Elf32_Shdr>(1001))), HasSubstr("limit of 1000 sections"));
    EXPECT_THAT(refusal(kernels_with(0x86, 1001)), HasSubstr("limit of 1000 sections"));
    EXPECT_THAT(refusal(elf_with(std::vector(17, code))), HasSubstr("sections are over the limit of 256 MiB"));

    constexpr u32 size = 2 << 20;
    const Elf32_Shdr relocations{.sh_type = SHT_REL, .sh_flags = SHF_ALLOC | SHF_TLS, .sh_size = size};
    EXPECT_THAT(refusal(elf_with(std::vector(200, relocations), std::string(size, 0))), HasSubstr("tables and names"));
    const Elf32_Shdr names{.sh_type = SHT_STRTAB, .sh_offset = contents_offset + size, .sh_size = 4096};
    const Elf32_Shdr symbols{.sh_type = SHT_SYMTAB, .sh_offset = contents_offset, .sh_size = size};
    EXPECT_THAT(refusal(elf_with({names, symbols}, std::string(size, 0) + std::string(4096, 'a'))),
                HasSubstr("tables and names"));
}

TEST_F(BadFiles, RefusesAHugeFileUnread) {
    write_file(path, "MZ");
    std::filesystem::resize_file(path, (256 << 20) + 1);
    EXPECT_THAT(error_of([&] { load_image(path); }), HasSubstr("268435457 bytes is over the limit of 256 MiB"));
}

TEST_F(BadFiles, AnyFileLoadsAsARawDump) {
    write_file(path, "MZ\x90\xc3");
    const Image image = load_image(path, {.base = 0x10ffe, .raw = true});
    EXPECT_EQ(image.dword_at(0x10ffe), 0xc3905a4d);
    EXPECT_TRUE(image.in_code_section(0x11001) && is_writable(image, 0x11001));
    EXPECT_FALSE(image.in_code_section(0x11002));
}

TEST_F(BadFiles, CorruptPeFilesLoadOrAreRefused) {
    corrupt_and_load(read_file(zlib_dll), rounds(400));
    corrupt_and_load(read_file(libgcc_dll), rounds(60));
}

TEST_F(BadFiles, CorruptElfFilesLoadOrAreRefused) {
    corrupt_and_load(read_file(build_library(folder, {"-z", "pack-relative-relocs", "--hash-style=gnu"})),
                     rounds(2000));
}

} // namespace
} // namespace podlift::testing
