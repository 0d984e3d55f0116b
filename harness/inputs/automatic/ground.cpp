#include "harness/inputs/automatic/ground.hpp"

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/inputs/automatic/callbacks.hpp"
#include "harness/inputs/automatic/draw.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "lifter/image/c_library.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift::harness::automatic {
namespace {

constexpr u32 buffer_count = 12, buffer_size = 0x30000, room_before = 0x10000;
constexpr u32 area_size = 0x100000, max_areas = 24;
constexpr Address null_zone = 0x10000; // never mapped
constexpr unsigned esp_number = 4;
constexpr u64 remembered_bases = 256;
constexpr u32 blank_run = 64; // zeros among other data are part of a table, not a variable

} // namespace

Ground::Ground(const Environment& environment, const BaseCases& make_base, Basis basis)
    : image_(environment.image), make_base_(make_base), basis_(basis) {
    const Case first = make_base(0), second = make_base(1);
    for (unsigned i = 0; i < 8; ++i) {
        const auto member = general_registers[i].member;
        is_junk_[i] = first.cpu.*member != second.cpu.*member && basis != Basis::recorded_calls;
    }
    first_regions_ = first.memory.regions;
    if (first.setup->is_on_snapshot) snapshot_ = environment.snapshot;

    std::vector<ByteRange> taken = snapshot_ != nullptr ? snapshot_->ranges() : std::vector<ByteRange>();
    if (basis == Basis::recorded_calls)
        std::ranges::transform(first.setup->regions, std::back_inserter(taken), &Region::range);
    const Layout layout(image_, taken);
    window_ = layout.window();
    unused_stack_ = {layout.stack_bottom(), std::max(first.cpu.esp, layout.stack_bottom())};
    // They take the far end of the window that Lua's buffers fill from the start.
    buffers_ = window_.end - buffer_count * Layout::slot_size;
    Layer setup = *first.setup;
    for (u32 i = 0; i < buffer_count; ++i)
        setup.regions.push_back({buffers_ + i * Layout::slot_size, buffer_size, true, scramble(first.seed + i) | 1});
    setup_ = std::make_shared<const Layer>(std::move(setup));
}

Address Ground::buffer(u32 number) const {
    return buffers_ + number % buffer_count * Layout::slot_size + room_before + number / buffer_count % 16 * page_size;
}

bool Ground::is_in_buffers(Address address) const { return address - buffers_ < buffer_count * Layout::slot_size; }

// Written inputs must not depend on whether another routine has brought callbacks into the image.
Address Ground::callback(Random& random, u16 pops, bool may_be_constant) const {
    if (image_.import_at(callback_popping(pops)) == nullptr || has_written_inputs()) return null_zone / 2;
    return pops == 0 && may_be_constant && !one_in(random, 4) ? pick(random, constant_callbacks)
                                                              : callback_popping(pops);
}

bool Ground::add_area(Address address) {
    const auto is_vacant = [&](Address page) {
        const auto holds_it = [&](const Region& region) { return region.range().contains(page); };
        return page >= null_zone && page < lifter::import_area && image_.bytes_at(page).empty() &&
               !window_.contains(page) && (snapshot_ == nullptr || !snapshot_->is_in_ranges(page)) &&
               std::ranges::none_of(setup_->regions, holds_it) && std::ranges::none_of(first_regions_, holds_it);
    };
    if (areas_.size() == max_areas || basis_ == Basis::recorded_calls || !is_vacant(address)) return false;
    Address first = address & ~(page_size - 1), end = first + page_size;
    while (first % area_size != 0 && is_vacant(first - page_size)) first -= page_size;
    while (end % area_size != 0 && is_vacant(end)) end += page_size;
    Layer setup = *setup_;
    setup.regions.push_back({first, end - first, true, scramble(first) | 1});
    setup_ = std::make_shared<const Layer>(std::move(setup));
    areas_.push_back(address);
    return true;
}

bool Ground::is_set_up(Address address) const {
    const auto after = std::ranges::upper_bound(setup_->patches, address, {}, &Patch::address);
    return after != setup_->patches.begin() && address - after[-1].address < after[-1].bytes.size();
}

Ground::Freedom Ground::freedom_of(const Input& input) const {
    const Address address = input.location;
    if (is_in_buffers(address)) return Freedom::free;
    const Freedom usual = has_written_inputs() ? Freedom::preset : Freedom::free;
    // A set-up that was written for a caller, or beside written inputs, is one more source of constants.
    const bool keeps_setup = basis_ == Basis::setup;
    if (input.is_register())
        return is_junk_[address] || (!keeps_setup && address != esp_number) ? usual : Freedom::none;
    if (unused_stack_.contains(address)) return input.follows_callback ? Freedom::free : Freedom::none;
    if (address == thread_cell::callback_result) return Freedom::free;
    // A made-up chain of exception handlers would lead into junk.
    const bool is_podlifts = address == thread_cell::handler_chain || address == lifter::watcom_thread_data ||
                             ByteRange{thread_cell::exception_code, thread_cell::callback_result}.contains(address);
    const bool finds_thread_storage = image_.format == lifter::ImageFormat::pe && image_.thread.data_size != 0 &&
                                      (address == image_.thread.data || address == image_.thread.data_source + 4);
    if (is_podlifts || finds_thread_storage) return Freedom::none;
    if (lifter::belongs_to_c_library(image_, address)) return Freedom::none;
    if (is_set_up(address) || is_set_up(address + input.size - 1)) {
        const bool is_in_table = input.role.place != RoleKey::Place::global && !image_.bytes_at(address).empty();
        return keeps_setup || is_in_table ? Freedom::none : Freedom::preset;
    }
    if (!image_.bytes_at(address).empty()) return std::min(usual, freedom_in_image(input));
    return snapshot_ != nullptr && snapshot_->is_in_ranges(address) ? Freedom::preset : usual;
}

Ground::Freedom Ground::freedom_in_image(const Input& input) const {
    if (image_.in_code_section(input.location) || std::ranges::binary_search(image_.relocations, input.location))
        return Freedom::none;
    if (std::ranges::binary_search(image_.bound_slots, input.location)) return Freedom::none;
    const Address first = input.location & ~(blank_run - 1);
    std::array<u8, blank_run> around{};
    if (snapshot_ == nullptr || !snapshot_->read(first, around))
        std::ranges::copy(image_.bytes_at(first).first(blank_run), around.begin());
    if (std::ranges::all_of(around, [](u8 byte) { return byte == 0; })) return Freedom::free;
    return input.role.place == RoleKey::Place::global ? Freedom::preset : Freedom::none;
}

Case Ground::case_for(const Frame& frame) {
    if (frame.base < remembered_bases && !bases_.contains(frame.base)) bases_[frame.base] = make_base_(frame.base);
    Case start = frame.base < remembered_bases ? bases_[frame.base] : make_base_(frame.base);
    start.setup = setup_;
    for (const Region& region : setup_->regions) {
        if (basis_ == Basis::recorded_calls && region.range().contains(start.cpu.esp))
            unused_stack_ = {region.address, start.cpu.esp};
    }
    if (start.cpu.fpu.occupied != 0 || frame.x87_inputs == 0) return start;

    Random random(frame.x87_seed);
    const Style style = draw_style(random);
    std::vector<x87::Float80> stack(frame.x87_inputs);
    for (x87::Float80& value : stack) {
        const auto [low, high, top] = draw_real(random, 10, 32, style);
        value = {u64{high} << 32 | low, static_cast<u16>(top)};
    }
    set_stack(start.cpu.fpu, stack);
    return start;
}

Case Ground::case_for(const Sample& sample) {
    Case start = case_for(sample.frame);
    start.is_astray = !sample.trace.is_fit_for_a_case();
    // The trial run has followed only the first call.
    if (has_written_inputs()) start.next_calls.clear();
    for (const Input& input : sample.trace.inputs) add_input(start, input);
    if (start.junk.unset_bits.empty()) return start;
    for (const Input& input : sample.trace.inputs) {
        if (input.is_register() && input.is_used && input.source != Input::Source::given)
            start.junk.unset_bits.front()[input.location] = 0;
    }
    for (const Region& region : std::span(setup_->regions).last(buffer_count + areas_.size()))
        start.junk.buffers.push_back(region.range());
    return start;
}

void add_input(Case& start, const Input& input) {
    if (input.source == Input::Source::given) return;
    if (input.is_register()) {
        start.cpu.*general_registers[input.location].member = input.value;
        return;
    }
    for (unsigned i = 0; i < input.size; ++i)
        append_byte(start.memory.patches, input.location + i, input.value >> 8 * i);
}

} // namespace podlift::harness::automatic
