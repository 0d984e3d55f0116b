#include "harness/snapshot/snapshot.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>

namespace podlift::harness {
namespace {

using Pages = std::map<Address, Bytes>;

// How well the dump agrees with the file in bytes that a running program leaves as they are.
struct Agreement {
    u64 compared = 0, differing = 0;

    // Code patches itself, and assembly keeps variables among its code.
    bool is_poor() const { return differing > 8 && differing > compared / 10; }
};

bool holds(const Dump& dump, Address page) { return dump.value_at<std::array<u8, page_size>>(page).has_value(); }

// Padding is left out, since any two programs agree in that.
void compare(const Dump& dump, const lifter::Image& image, const Pages& changed_pages, ByteRange range,
             Agreement& agreement) {
    constexpr std::array<u8, 3> padding{0x00, 0x90, 0xcc};
    for (Address page = range.begin & ~(page_size - 1); page < range.end; page += page_size) {
        const std::span<const u8> original = image.bytes_at(page);
        if (original.empty() || !holds(dump, page)) continue;
        const auto changed = changed_pages.find(page);
        for (u32 offset = 0; offset < page_size; ++offset) {
            if (!range.contains(page + offset) || std::ranges::count(padding, original[offset]) != 0) continue;
            ++agreement.compared;
            agreement.differing += changed != changed_pages.end() && changed->second[offset] != original[offset];
        }
    }
}

// A core may hold nothing of an ELF file but its first page, where the headers and the build's id are.
bool has_other_elf_header(const lifter::Image& image, const Pages& changed_pages) {
    const lifter::Segment& first = image.segments.front();
    const auto changed = changed_pages.find(first.address);
    if (image.format != lifter::ImageFormat::elf || first.writable || changed == changed_pages.end()) return false;
    return changed->second != Bytes(first.bytes.begin(), first.bytes.begin() + page_size);
}

[[noreturn]] void refuse_as_another(const Dump& dump, const lifter::Image& image, const DumpedModule* namesake) {
    const std::string binary = image.path.string();
    if (namesake == nullptr) {
        throw Error("it is a dump of another program than {}{}", binary,
                    dump.modules.empty() ? "" : ", namely " + dump.modules.front().name);
    }
    if (namesake->address == image.segments.front().address) throw Error("it is a dump of another build of {}", binary);
    throw Error("the process had {} at {:#x}, and podlift has it at {:#x}. Write base = {:#x} under [binary]",
                namesake->name, namesake->address, image.segments.front().address, namesake->address);
}

void check_variables_are_held(const Dump& dump, const lifter::Image& image) {
    u64 pages = 0, held = 0;
    for (const lifter::Segment& segment : image.segments) {
        if (!segment.writable || segment.address >= lifter::import_area) continue;
        for (Address page = segment.address; page != segment.end(); page += page_size) {
            if (image.in_code_section(page) && image.format != lifter::ImageFormat::raw) continue;
            ++pages;
            held += holds(dump, page);
        }
    }
    if (2 * held >= pages || (held > 0 && dump.omits_clean_pages)) return;
    throw Error("it lacks the program's memory: it holds {} of the {} pages of its variables. {}", held, pages,
                dump.omits_clean_pages ? "Write the core again, with the usual coredump_filter"
                                       : "Take a full dump, as Task Manager, `procdump -ma` and `.dump /ma` do");
}

} // namespace

void check_same_program(const Dump& dump, const lifter::Image& image, const Pages& changed_pages) {
    Agreement code, constants;
    for (const lifter::Section& section : image.sections) {
        if (section.code) compare(dump, image, changed_pages, ByteRange::at(section.address, section.size), code);
    }
    for (const lifter::Segment& segment : image.segments) {
        if (!segment.writable && segment.address < lifter::import_area)
            compare(dump, image, changed_pages, {segment.address, segment.end()}, constants);
    }

    const auto found = std::ranges::find_if(dump.modules, [&](const DumpedModule& module) {
        return boost::algorithm::iequals(module.name, image.path.filename().string());
    });
    const DumpedModule* const namesake = found == dump.modules.end() ? nullptr : &*found;

    // The code is the best witness. Without any bytes to compare, only the list of modules can tell.
    bool is_same = !has_other_elf_header(image, changed_pages);
    if (code.compared > 0) {
        is_same &= !code.is_poor();
    } else if (constants.compared > 0) {
        is_same &= !constants.is_poor();
    } else if (!dump.modules.empty()) {
        is_same = namesake != nullptr && namesake->address == image.segments.front().address;
    }
    if (!is_same) refuse_as_another(dump, image, namesake);
    check_variables_are_held(dump, image);
}

} // namespace podlift::harness
