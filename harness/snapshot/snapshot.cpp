#include "harness/snapshot/snapshot.hpp"

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include <algorithm>

#include "support/sha256.hpp"

namespace podlift::harness {
namespace {

namespace ipc = boost::interprocess;

// No engine maps the lowest 64 KiB or the last page.
constexpr u64 lowest_address = 0x10000, highest_end = 0xfffff000;
// Unicorn takes time in proportion to the square of its mappings, and has room for little more than this.
constexpr std::size_t max_ranges = 3'000;
// A program that patches a few opcodes is one thing, and one that was compiled otherwise is another.
constexpr std::size_t max_changed_opcodes = 32;

Address page_of(Address address) { return address & ~(page_size - 1); }

} // namespace

struct Snapshot::File {
    explicit File(const std::filesystem::path& path)
        : region(ipc::file_mapping(path.c_str(), ipc::read_only), ipc::read_only) {}

    ipc::mapped_region region;
};

Snapshot::Snapshot(const std::filesystem::path& path, const lifter::Image& image) : path_(path), image_(image) {
    try {
        std::error_code error;
        const auto size = std::filesystem::file_size(path, error);
        if (error) throw Error("cannot read: {}", error.message());
        if (size == 0) throw Error("the file is empty");
        file_ = std::make_unique<File>(path);
        dump_.emplace(std::string_view(static_cast<const char*>(file_->region.get_address()), size));
        take_image_pages();
        check_same_program(*dump_, image_, image_pages_);
        find_ranges();
    } catch (const ipc::interprocess_exception& error) {
        throw Error("{}: cannot read: {}", path.string(), error.what());
    } catch (const Error& error) {
        throw Error("{}: {}", path.string(), error.what());
    }
}

Snapshot::~Snapshot() = default;

void Snapshot::take_image_pages() {
    for (const lifter::Segment& segment : image_.segments) {
        for (Address page = segment.address; page != segment.end() && page < lifter::import_area; page += page_size) {
            const std::span<const u8> original = image_.bytes_at(page).first(page_size);
            Bytes bytes(original.begin(), original.end());
            dump_->read(page, bytes);
            if (!std::ranges::equal(bytes, original)) image_pages_[page] = std::move(bytes);
        }
    }
    for (const Address slot : image_.bound_slots) {
        for (Address byte = slot; byte != slot + 4; ++byte) {
            if (const auto page = image_pages_.find(page_of(byte)); page != image_pages_.end())
                page->second[byte % page_size] = image_.bytes_at(byte).front();
        }
    }
}

void Snapshot::find_ranges() {
    for (const Dump::Range& range : dump_->memory()) {
        const u64 first = std::max(range.address / page_size * page_size, lowest_address);
        for (u64 wide_page = first; wide_page < std::min(range.end(), highest_end); wide_page += page_size) {
            const auto page = static_cast<Address>(wide_page);
            if (page < lifter::import_area && !image_.bytes_at(page).empty()) continue;
            if (ranges_.empty() || ranges_.back().end < page) ranges_.push_back({page});
            ranges_.back().end = page + page_size;
        }
    }
    if (ranges_.size() > max_ranges) throw Error("its memory is in over {} separate pieces", max_ranges);
}

void Snapshot::fit_to(const lifter::Program& program) {
    constexpr u8 int3 = 0xcc;
    std::vector<Address> changed;
    for (const auto& [address, site] : program.sites) {
        const auto page = image_pages_.find(page_of(address));
        if (!site.instruction || page == image_pages_.end()) continue;
        u8& opcode = page->second[address % page_size];
        const u8 original = image_.bytes_at(address).front();
        if (opcode == int3) opcode = original;
        if (opcode != original) changed.push_back(address);
    }
    if (changed.size() <= max_changed_opcodes) return;
    throw Error("{}: it is a dump of another build than {}: {} instructions differ, the first at {:#x}", path_.string(),
                image_.path.string(), changed.size(), changed.front());
}

std::string Snapshot::fingerprint() const {
    std::string all = std::to_string(file_->region.get_size());
    for (const auto& [page, bytes] : image_pages_) all.append(bytes.begin(), bytes.end());
    return sha256(all);
}

bool Snapshot::is_in_ranges(Address address) const {
    const auto range = std::ranges::upper_bound(ranges_, address, {}, &ByteRange::end);
    return range != ranges_.end() && range->contains(address);
}

bool Snapshot::read(Address address, std::span<u8> bytes) const {
    if (const auto page = image_pages_.find(page_of(address)); page != image_pages_.end()) {
        std::copy_n(&page->second[address % page_size], bytes.size(), bytes.begin());
        return true;
    }
    if (!is_in_ranges(address)) return false;
    std::ranges::fill(bytes, 0);
    dump_->read(address, bytes);
    return true;
}

std::string Snapshot::place_text(Address address) const {
    for (const DumpedModule& module : dump_->modules) {
        if (address - module.address < module.size) return fmt::format("{:#x}, in {}", address, module.name);
    }
    return fmt::format("{:#x}", address);
}

} // namespace podlift::harness
