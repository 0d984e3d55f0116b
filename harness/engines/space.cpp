#include "harness/engines/space.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>
#include <set>

#include "harness/engines/system_page.hpp"
#include "harness/process/signals.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr std::size_t guest_size = std::size_t{1} << 32;
constexpr std::size_t guard_size = 0x10000;
constexpr std::size_t lowest_host_address = 0x10000;
// Comparing a page costs a fiftieth of protecting it and taking its fault again.
constexpr u8 idle_cases_before_protection = 50;

class Reservation {
public:
    Reservation(void* where, std::size_t size, int protection, int flags = 0)
        : start_(mmap(where, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0)),
          size_(size) {
        if (start_ == MAP_FAILED) {
            throw Error(
                "cannot reserve address space: {}. podlift needs 32 GiB of it, though little memory; see `ulimit -v`",
                std::strerror(errno));
        }
        // Each page of the guest has rights of its own, which the host must enforce.
        if (const long host_page = sysconf(_SC_PAGESIZE); host_page != page_size) {
            throw Error(
                "this host has pages of {} KiB, and routines can be tested only with pages of 4 KiB. `lift` "
                "and the ports that it writes do work here",
                host_page / 1024);
        }
    }
    ~Reservation() { munmap(start_, size_); }
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;

    u8* start() const { return static_cast<u8*>(start_); }

private:
    void* start_;
    std::size_t size_;
};

template <class Visit>
void for_each_page(Address address, std::size_t size, const Visit& visit) {
    if (size == 0) return;
    for (u64 page = address & ~(page_size - 1); page < u64{address} + size; page += page_size)
        visit(static_cast<Address>(page));
}

bool same_place(const Region& a, const Region& b) {
    return a.address == b.address && a.size == b.size && a.writable == b.writable;
}

} // namespace

MappingChanges mapping_changes(const std::vector<Mapping>& before, const std::vector<Mapping>& after) {
    MappingChanges changes;
    std::ranges::set_difference(before, after, std::back_inserter(changes.gone));
    std::ranges::set_difference(after, before, std::back_inserter(changes.added));
    return changes;
}

// The image and the set-up layer are the baseline. Its pages are write-protected; the first store into one saves it
// in the shadow and leaves it open. A case's own regions are always open, and are filled anew for each case.
struct Space::Parts {
    Parts(Space& space, const lifter::Image& image, Placement placement, std::size_t headroom, lifter::Heap heap,
          const Snapshot* snapshot)
        : space(space),
          image(image),
          heap(heap),
          snapshot(snapshot),
          is_identity(placement == Placement::identity),
          host(is_identity ? reinterpret_cast<void*>(lowest_host_address) : nullptr, headroom + guest_size + guard_size,
               PROT_NONE, is_identity ? MAP_FIXED_NOREPLACE : 0) {
        all.push_back(this);
        if (headroom != 0) mprotect(host.start(), headroom, PROT_READ | PROT_WRITE);
        claim_signals(Claimant::space, note_store);
    }

    ~Parts() { std::erase(all, this); }

    static bool note_store(int signal, const siginfo_t& info, ucontext_t&) {
        if (signal != SIGSEGV || info.si_code != SEGV_ACCERR) return false;
        for (Parts* parts : all) {
            const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(info.si_addr) - parts->space.base_;
            if (offset >= guest_size) continue;
            const auto address = static_cast<Address>(offset & ~std::uintptr_t{page_size - 1});
            if (parts->page(address).absent) {
                parts->fetch_around(address);
                return true;
            }
            if (!parts->page(address).writable || parts->page(address).touched) return false;
            parts->touch(address);
            return true;
        }
        return false;
    }

    Page& page(Address address) { return space.pages_[address / page_size]; }

    void protect(Address address, u32 size, bool writable) {
        const int execute = is_identity && page(address).executable ? PROT_EXEC : 0;
        if (mprotect(space.host(address), size, PROT_READ | execute | (writable ? PROT_WRITE : 0)) != 0) {
            throw Error("cannot map guest memory at {:#x}: {}", address, std::strerror(errno));
        }
    }

    // Neighbours come along, since the host allows only so many runs of pages with rights of their own.
    void fetch_around(Address address) {
        constexpr u32 cluster_size = 0x10000;
        for_each_page(address & ~(cluster_size - 1), cluster_size, [&](Address each) {
            if (!page(each).absent) return;
            protect(each, page_size, true);
            snapshot->read(each, {space.host(each), page_size});
            protect(each, page_size, false);
            page(each).absent = false;
        });
    }

    // It runs in the signal handler: `touched` has room for every page.
    void touch(Address address) {
        std::memcpy(shadow.start() + address, space.host(address), page_size);
        page(address).touched = true;
        page(address).idle_cases = 0;
        touched.push_back(address);
        if (page(address).writable) protect(address, page_size, true);
    }

    // Leaves it open for filling.
    void map(const Mapping& mapping, bool is_touched) {
        const u64 end = u64{mapping.address} + mapping.size;
        if ((mapping.address | mapping.size) % page_size != 0 || mapping.address == 0 || end >= guest_size) {
            throw Error("the memory at {:#x}, {:#x} bytes long, is not whole pages between the first and the last",
                        mapping.address, mapping.size);
        }
        if (mapping.size == 0) return;
        for_each_page(mapping.address, mapping.size, [&](Address address) {
            if (page(address).mapped) throw Error("the memory at {:#x} is mapped twice", address);
        });
        for_each_page(mapping.address, mapping.size, [&](Address address) {
            page(address) = {true, mapping.writable, mapping.executable, mapping.readable, is_touched};
        });
        mappings.insert(std::ranges::upper_bound(mappings, mapping), mapping);
        protect(mapping.address, mapping.size, true);
        ++layout_version;
    }

    void unmap(Address address, u32 size) {
        if (size == 0) return;
        mprotect(space.host(address), size, PROT_NONE);
        for_each_page(address, size, [&](Address each) { page(each) = {}; });
        std::erase_if(mappings, [&](const Mapping& mapping) { return mapping.address == address; });
        ++layout_version;
    }

    void check_lands(const Patch& patch) const {
        if (!space.is_mapped(patch.address, static_cast<u32>(patch.bytes.size()))) {
            throw Error("the case stores {} bytes at {:#x}, where nothing is mapped", patch.bytes.size(),
                        patch.address);
        }
    }

    // Maps the pages of the range that are still vacant, as the baseline has them: zero, or else absent.
    void map_vacant(ByteRange range, bool is_absent) {
        for (Address first = range.begin; first != range.end;) {
            Address end = first;
            while (end != range.end && page(end).mapped == page(first).mapped) end += page_size;
            if (!page(first).mapped) {
                map({first, end - first, true, false}, false);
                mprotect(space.host(first), end - first, is_absent ? PROT_NONE : PROT_READ);
                for_each_page(first, end - first, [&](Address each) { page(each).absent = is_absent; });
            }
            first = end;
        }
    }

    void patch_baseline(const std::vector<Patch>& patches) {
        std::set<Address> opened;
        for (const Patch& patch : patches) {
            check_lands(patch);
            for_each_page(patch.address, patch.bytes.size(), [&](Address each) {
                if (page(each).absent) fetch_around(each);
                if (opened.insert(each).second) protect(each, page_size, true);
            });
            std::ranges::copy(patch.bytes, space.host(patch.address));
        }
        for (const Address each : opened) protect(each, page_size, false);
    }

    // The snapshot has what nothing else has taken, and the heap what is left after that.
    void build_baseline(const std::shared_ptr<const Layer>& layer) {
        has_baseline = false;
        while (!mappings.empty()) unmap(mappings.back().address, mappings.back().size);
        touched.clear();
        region_pages = 0;
        regions.clear();
        // An earlier baseline may have left bytes here, and this clears them without touching the other pages.
        if (heap.size != 0) madvise(space.host(heap.address), heap.size, MADV_DONTNEED);

        const auto add = [&](const lifter::Segment& segment) {
            map({segment.address, static_cast<u32>(segment.bytes.size()), segment.writable, true, segment.readable},
                false);
            std::ranges::copy(segment.bytes, space.host(segment.address));
        };
        for (const lifter::Segment& segment : image.segments) add(segment);
        add({return_address, system_page_bytes()});
        const Layer nothing;
        const Layer& shared = layer ? *layer : nothing;
        for (const Region& region : shared.regions) {
            map({region.address, region.size, region.writable, false}, false);
            fill_junk(region.junk, region.address, {space.host(region.address), region.size});
        }
        assert(snapshot != nullptr || !shared.is_on_snapshot);
        if (shared.is_on_snapshot) {
            for (const auto& [address, bytes] : snapshot->image_pages()) std::ranges::copy(bytes, space.host(address));
        }
        for (const Mapping& mapping : mappings) protect(mapping.address, mapping.size, false);
        if (shared.is_on_snapshot) {
            for (const ByteRange range : snapshot->ranges()) map_vacant(range, true);
        }
        map_vacant(ByteRange::at(heap.address, heap.size), false);
        patch_baseline(shared.patches);

        setup = layer;
        ++space.setup_version_;
        has_baseline = true;
    }

    void overwrite(Address address, std::span<const u8> bytes) {
        const bool is_locked = !page(address).writable;
        if (is_locked) protect(address & ~(page_size - 1), page_size, true);
        std::memcpy(space.host(address), bytes.data(), bytes.size());
        if (is_locked) protect(address & ~(page_size - 1), page_size, false);
    }

    void restore_baseline() {
        touched.erase(touched.begin(), touched.begin() + static_cast<long>(std::exchange(region_pages, 0)));
        std::erase_if(touched, [&](Address address) {
            Page& state = page(address);
            if (std::memcmp(space.host(address), shadow.start() + address, page_size) != 0) {
                overwrite(address, {shadow.start() + address, page_size});
                state.idle_cases = 0;
            } else if (++state.idle_cases > idle_cases_before_protection) {
                protect(address, page_size, false);
                state.touched = false;
            }
            return !state.touched;
        });
    }

    void place_regions(const std::vector<Region>& wanted) {
        const auto among = [](const std::vector<Region>& list, std::size_t i, const Region& region) {
            return i < list.size() && same_place(list[i], region);
        };
        for (std::size_t i = 0; i < regions.size(); ++i) {
            if (!among(wanted, i, regions[i])) unmap(regions[i].address, regions[i].size);
        }
        new_pages.clear();
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            const Region& region = wanted[i];
            if (!among(regions, i, region)) {
                map({region.address, region.size, region.writable, false}, true);
            } else if (!region.writable) {
                protect(region.address, region.size, true);
            }
            fill_junk(region.junk, region.address, {space.host(region.address), region.size});
            if (!region.writable) protect(region.address, region.size, false);
            for_each_page(region.address, region.size, [&](Address address) { new_pages.push_back(address); });
        }
        regions = wanted;
        touched.insert(touched.begin(), new_pages.begin(), new_pages.end());
        region_pages = new_pages.size();
    }

    static inline std::vector<Parts*> all;

    Space& space;
    const lifter::Image& image;
    lifter::Heap heap;
    const Snapshot* snapshot;
    bool is_identity;
    Reservation host;
    Reservation shadow{nullptr, guest_size, PROT_READ | PROT_WRITE};

    bool has_baseline = false;
    std::shared_ptr<const Layer> setup;
    std::vector<Region> regions;
    std::vector<Mapping> mappings;
    std::vector<Address> touched; // the regions' pages come first
    std::size_t region_pages = 0;
    std::vector<Address> new_pages;
    u64 layout_version = 0;
};

Space::Space(const lifter::Image& image, Placement placement, std::size_t headroom, lifter::Heap heap,
             const Snapshot* snapshot)
    : pages_(guest_size / page_size),
      parts_(std::make_unique<Parts>(*this, image, placement, headroom, heap, snapshot)) {
    base_ = parts_->is_identity ? 0 : reinterpret_cast<std::uintptr_t>(parts_->host.start()) + headroom;
    parts_->touched.reserve(pages_.size());
}

Space::~Space() = default;

void Space::load(const Case& start) {
    if (parts_->has_baseline && start.setup == parts_->setup) {
        parts_->restore_baseline();
    } else {
        parts_->build_baseline(start.setup);
    }
    parts_->has_baseline = false; // a refused case leaves the regions half done
    parts_->place_regions(start.memory.regions);
    parts_->has_baseline = true;
    for (const Patch& patch : start.memory.patches) apply(patch);
}

void Space::apply(const Patch& patch) {
    parts_->check_lands(patch);
    for_each_piece(patch.address, std::span(patch.bytes), [&](Address address, std::span<const u8> piece) {
        if (!is_touched(address)) parts_->touch(address & ~(page_size - 1));
        parts_->overwrite(address, piece);
    });
}

const std::vector<Mapping>& Space::mappings() const { return parts_->mappings; }
u64 Space::layout_version() const { return parts_->layout_version; }
std::span<const Address> Space::touched_pages() const { return parts_->touched; }

// The first and the last page are never mapped, so a range that wraps fails too.
bool Space::is_mapped(Address address, u32 size) const {
    bool allowed = true;
    for_each_page(address, size, [&](Address page) { allowed = allowed && pages_[page / page_size].mapped; });
    return allowed;
}

bool Space::can_read(Address address, u32 size) const {
    bool allowed = true;
    for_each_page(address, size, [&](Address page) { allowed = allowed && pages_[page / page_size].readable; });
    return allowed;
}

bool Space::can_write(Address address, u32 size) const {
    bool allowed = true;
    for_each_page(address, size, [&](Address page) { allowed = allowed && pages_[page / page_size].writable; });
    return allowed;
}

bool Space::read(Address address, std::span<u8> bytes) const {
    if (!can_read(address, static_cast<u32>(bytes.size()))) return false;
    std::copy_n(host(address), bytes.size(), bytes.begin());
    return true;
}

std::optional<u32> Space::number_at(Address address, u32 size) const {
    u32 value = 0;
    return read(address, {reinterpret_cast<u8*>(&value), size}) ? std::optional(value) : std::nullopt;
}

bool Space::write(Address address, std::span<const u8> bytes) {
    if (!can_write(address, static_cast<u32>(bytes.size()))) return false;
    std::ranges::copy(bytes, host(address));
    return true;
}

ByteRange Space::dead_stack(Address entry_esp, Address esp) const {
    for (const Mapping& stack : mappings()) {
        const ByteRange pages = ByteRange::at(stack.address, stack.size);
        if (!stack.executable && pages.contains(entry_esp) && pages.contains(esp - 1)) return {pages.begin, esp};
    }
    return {};
}

std::vector<Address> Space::changes_to_image(Address page) const {
    std::vector<Address> changed;
    const auto original = parts_->image.bytes_at(page);
    if (original.empty() || std::memcmp(original.data(), host(page), page_size) == 0) return changed;
    for (u32 offset = 0; offset < page_size; ++offset) {
        if (original[offset] != *host(page + offset)) changed.push_back(page + offset);
    }
    return changed;
}

std::vector<Patch> Space::changes(const Case& loaded) const {
    std::vector<Address> pages(parts_->touched);
    std::ranges::sort(pages);
    std::vector<Patch> found;
    std::array<u8, page_size> start{};
    for (const Address page : pages) {
        const auto& regions = loaded.memory.regions;
        const auto region =
            std::ranges::find_if(regions, [&](const Region& each) { return each.range().contains(page); });
        if (region == regions.end()) {
            std::memcpy(start.data(), parts_->shadow.start() + page, page_size);
        } else {
            fill_junk(region->junk, page, start);
        }
        for (const Patch& patch : loaded.memory.patches) {
            const u64 from = std::max(page, patch.address);
            const u64 to = std::min(u64{page} + page_size, patch.address + patch.bytes.size());
            if (from < to) std::memcpy(&start[from - page], &patch.bytes[from - patch.address], to - from);
        }
        if (std::memcmp(start.data(), host(page), page_size) == 0) continue;
        for (Address address = page; address != page + page_size; ++address) {
            if (*host(address) != start[address - page]) append_byte(found, address, *host(address));
        }
    }
    return found;
}

} // namespace podlift::harness
