#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "harness/cases/case.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

class Snapshot;

struct Mapping {
    Address address = 0;
    u32 size = 0;
    bool writable = false;
    bool executable = false;
    bool readable = true;

    auto operator<=>(const Mapping&) const = default;
};

struct MappingChanges {
    std::vector<Mapping> gone, added;
};

// Both lists are ascending.
MappingChanges mapping_changes(const std::vector<Mapping>& before, const std::vector<Mapping>& after);

// One engine's guest memory: 4 GiB of host address space whose protections mirror the guest's.
// It finds the pages that were written by write-protecting them, so it trusts no engine to report its stores.
class Space {
public:
    enum class Placement {
        anywhere,
        identity, // guest addresses are host addresses; one such space per process
    };

    // `headroom` bytes of zeroed host memory lie just below base(), for the engine's own use.
    explicit Space(const lifter::Image& image, Placement placement = Placement::anywhere, std::size_t headroom = 0,
                   lifter::Heap heap = {}, const Snapshot* snapshot = nullptr);
    ~Space();
    Space(const Space&) = delete;
    Space& operator=(const Space&) = delete;

    // Makes memory exactly what the case starts with: the image, the system page and its two layers, and
    // if the set-up lies on the snapshot, that under them all.
    // Throws Error if a region overlaps other memory or a patch lands on none.
    void load(const Case& start);

    // Stores bytes as a case does: on any mapped page, read-only or not. Throws Error if they land on none.
    void apply(const Patch& patch);

    u8* host(Address address) const { return reinterpret_cast<u8*>(base_ + address); }

    // Ascending. `layout_version` changes whenever they do.
    const std::vector<Mapping>& mappings() const;
    u64 layout_version() const;
    // Changes whenever the set-up layer does, and with it perhaps any byte.
    u64 setup_version() const { return setup_version_; }

    bool is_executable(Address address) const { return pages_[address / page_size].executable; }

    // Every page that may differ from the image and the set-up layer, in no order.
    std::span<const Address> touched_pages() const;

    bool is_touched(Address address) const { return pages_[address / page_size].touched; }

    bool is_mapped(Address address, u32 size) const;
    bool can_read(Address address, u32 size) const;
    bool can_write(Address address, u32 size) const;

    bool can_access(Address address, u32 size, bool writes) const {
        return writes ? can_write(address, size) : can_read(address, size);
    }
    // These access memory as the guest would: whole or not at all. A number has up to four bytes.
    std::optional<u32> number_at(Address address, u32 size) const;
    bool read(Address address, std::span<u8> bytes) const;
    bool write(Address address, std::span<const u8> bytes);

    // The bytes that differ from those that the loaded case started with, ascending.
    std::vector<Patch> changes(const Case& loaded) const;

    // The stack below `esp`. It is empty if a run that began with `entry_esp` has moved to another stack.
    ByteRange dead_stack(Address entry_esp, Address esp) const;

    // The addresses on this page of the image whose bytes are not those of the file as loaded.
    std::vector<Address> changes_to_image(Address page) const;

private:
    struct Parts;
    struct Page {
        bool mapped : 1, writable : 1, executable : 1, readable : 1, touched : 1;
        bool absent : 1; // It is the snapshot's, and is copied from there when it is first accessed.
        u8 idle_cases;
    };

    std::vector<Page> pages_;
    std::uintptr_t base_ = 0;
    u64 setup_version_ = 0;
    std::unique_ptr<Parts> parts_;
};

} // namespace podlift::harness
