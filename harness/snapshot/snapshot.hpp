#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "harness/snapshot/dump.hpp"
#include "lifter/flow/program.hpp"
#include "support/byte_range.hpp"

namespace podlift::harness {

// The memory of a running process of the binary, which can lie under cases. The file is mapped, and never read whole.
class Snapshot {
public:
    // Throws Error, which names the file, unless it is a dump of this binary that holds its memory.
    Snapshot(const std::filesystem::path& path, const lifter::Image& image);
    ~Snapshot();

    // Takes a debugger's breakpoints out of the program's code. Throws Error if that code is another build's.
    void fit_to(const lifter::Program& program);

    const std::filesystem::path& path() const { return path_; }
    const Dump& dump() const { return *dump_; }
    // Tells snapshots apart, at the cost of the image's pages alone.
    std::string fingerprint() const;

    // The pages of the image that differ from the file's. What podlift's own loader has set stays as that set it.
    const std::map<Address, Bytes>& image_pages() const { return image_pages_; }
    // The runs of whole pages that it holds outside the binary, in ascending order.
    const std::vector<ByteRange>& ranges() const { return ranges_; }
    bool is_in_ranges(Address address) const;

    // Reads within one page of either kind. It is false for any other page.
    bool read(Address address, std::span<u8> bytes) const;

    // Gives an address with the module that holds it, such as "0x7c801d7b, in kernel32.dll".
    std::string place_text(Address address) const;

private:
    struct File;

    void take_image_pages();
    void find_ranges();

    std::filesystem::path path_;
    const lifter::Image& image_;
    std::unique_ptr<File> file_;
    std::optional<Dump> dump_;
    std::map<Address, Bytes> image_pages_;
    std::vector<ByteRange> ranges_;
};

// Throws Error, with the cause, unless the dump is of a process that ran this binary at these addresses, and holds
// its variables. `changed_pages` are the image's pages in which the dump differs from the file.
void check_same_program(const Dump& dump, const lifter::Image& image, const std::map<Address, Bytes>& changed_pages);

} // namespace podlift::harness
