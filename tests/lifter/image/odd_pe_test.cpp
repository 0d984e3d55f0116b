// PE files as packers, binders and strippers leave them. Offsets are those of Microsoft's "PE Format".
#include <cstring>

#include "tests/lifter/image/images.hpp"

namespace podlift::testing {
namespace {

using namespace lifter;

class OddPe : public ::testing::Test {
protected:
    u32 dword(std::size_t offset) const {
        u32 value = 0;
        std::memcpy(&value, &file.at(offset), 4);
        return value;
    }
    void set(std::size_t offset, u32 value) { std::memcpy(&file.at(offset), &value, 4); }

    std::size_t directory(std::size_t index) const { return dword(60) + 24 + 96 + 8 * index; }
    std::size_t section_header(std::size_t index) const { return directory(16) + 40 * index; }

    std::size_t offset_of(u32 relative) const {
        const Address address = plain.segments.front().address + relative;
        for (const Section& section : plain.sections) {
            if (address - section.address < section.size)
                return section.file_offset.value() + address - section.address;
        }
        throw std::out_of_range("no section has it");
    }

    Image load() const {
        write_file(folder / "odd.dll", file);
        return load_image(folder / "odd.dll");
    }
    std::string refusal() const {
        return error_of([&] { load(); });
    }

    std::string file = read_file(zlib_dll);
    const Image plain = load_image(zlib_dll);
    ScratchDir folder;
};

TEST_F(OddPe, APackedFileIsNamed) {
    file.replace(section_header(0), 5, std::string("UPX0\0", 5));
    set(section_header(0) + 16, 0);
    EXPECT_THAT(refusal(), HasSubstr("a packed file, as its section UPX0 shows"));
}

TEST_F(OddPe, AnAssemblyIsNamed) {
    constexpr u32 header = 0x1000, only_il = 1;
    set(directory(14), header);
    set(offset_of(header) + 16, only_il);
    EXPECT_THAT(refusal(), HasSubstr("a .NET assembly"));
}

TEST_F(OddPe, AStaleRelocationDirectoryIsNotReadAtTheLinkedBase) {
    set(directory(5), 0x7000000);
    EXPECT_EQ(load().resolve_symbol("crc32"), plain.resolve_symbol("crc32"));
}

TEST_F(OddPe, TheLastSectionNeedsNoPadding) {
    const Section& last = plain.sections.back();
    ASSERT_NE(last.size % 0x200, 0);
    file.resize(last.file_offset.value() + last.size);
    EXPECT_EQ(load().read(last.address, last.size), plain.read(last.address, last.size));
    file.pop_back();
    EXPECT_THAT(refusal(), HasSubstr("truncated"));
}

TEST_F(OddPe, BoundImportsWithoutALookupTableAreNamedByTheirAddresses) {
    const std::size_t library = offset_of(dword(directory(1)));
    set(library, 0);
    set(library + 4, 0x34567890);
    Address bound = 0xbff70000; // where Windows 95 has its kernel
    for (std::size_t slot = offset_of(dword(library + 16)); dword(slot) != 0; slot += 4) set(slot, bound += 16);
    const Image image = load();
    EXPECT_EQ(image.imports.size(), plain.imports.size());
    EXPECT_EQ(image.imports.front().name, "KERNEL32@bff70010");
}

TEST_F(OddPe, AForwardedExportSaysWhereItLeads) {
    const u32 exports = dword(directory(0));
    const u32 library_name = dword(offset_of(exports) + 12);
    set(offset_of(dword(offset_of(exports) + 28)), library_name); // the first export, adler32
    EXPECT_THAT(error_of([&] { load().resolve_symbol("adler32"); }), HasSubstr("is forwarded to zlib1.dll"));
}

} // namespace
} // namespace podlift::testing
